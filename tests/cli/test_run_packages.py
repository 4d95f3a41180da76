"""`--run` and `init` where packages, builds and crates decide what a tool sees."""

import pytest

from reviewgate.api import Project
from reviewgate.model.config import Reviewer
from reviewgate.project.run.crates import stops_another_crate
from reviewgate.project.run.mypy_config import less_mypy_excludes
from reviewgate.workflows.linters import find_linters
from reviewgate.workflows.uncovered import uncovered_files, untagged_files
from tests.cli.test_run import configure
from tests.cli.test_run_compiled import DENIED

TSC = "echo 'a.ts(1,1): error TS2613: No default export.'; exit 2"
MYPY = (
    "echo 'a.py:1: error: No such name  [attr-defined]'; echo 'Found 1 error in 1 file (checked 1)'; exit 1"
)


def reviewers(repo, files, *programs):
    repo.commit(files)
    for name in programs:
        repo.write(f"node_modules/.bin/{name}", "").chmod(0o755)
    with Project(repo.root) as project:
        return [each.reviewer for each in find_linters(project)]


@pytest.mark.parametrize(
    ("command", "name", "pin", "status"),
    [
        (TSC, "package.json", '{"dependencies": {"ids": "^N.0.0"}}', 1),
        (TSC, "package.json", '{"dependencies": {"@types/ids": "^N.0.0"}}', 1),
        (TSC, "package.json", '{"dependencies": {"typescript": "~N.0.0"}}', 1),
        (TSC, "package.json", '{"version": "N.0.0", "dependencies": {"ids": "1", "other": "N"}}', 0),
        (TSC, "package-lock.json", '"node_modules/ids": {\n  "version": "N.0.0"', 1),
        (TSC, "pnpm-lock.yaml", "packages:\n  ids@N.0.0:\n", 1),
        (TSC, "yarn.lock", 'ids@*:\n  version "N.0.0"\n', 1),
        (MYPY, "uv.lock", 'name = "my-ids"\nversion = "N.0"\n', 1),
        (TSC, "package.json", '{"devDependencies": {"@types/node": "^N.0.0"}}', 1),
        (TSC, "package.json", '{"devDependencies": {"@team/tsconfig": "^N.0.0"}}', 1),
        (MYPY, "pyproject.toml", 'dependencies = ["my-ids[fast]>=N.0"]', 1),
        (MYPY, "pyproject.toml", 'version = "N.0"\nrequires-python = ">=3.N"', 0),
        (MYPY, "Pipfile.lock", '{"default": {"my-ids": {"hashes": [], "version": "==N.0"}}}', 1),
        (MYPY, "requirements/base.txt", "python-my-ids == N.0\n", 1),
        (MYPY, "requirements.txt", "my-ids==1.0\nother==N.0\n", 0),
    ],
)
def test_a_type_error_is_not_old_where_a_replaced_package_is_used(repo, command, name, pin, status):
    configure(repo, {"name": "types", "command": command})
    code = {"a.ts": 'import id from "ids/fast";\n', "a.py": "from my_ids import new\n"}
    code["tsconfig.json"] = '{"extends": "@team/tsconfig/strict.json"}'
    base = repo.commit({**code, name: pin.replace("N", "1")})
    repo.commit({name: pin.replace("N", "2")})
    assert repo.check("--run", "--base", base)["exit"] == status


@pytest.mark.parametrize(("version", "status"), [("1", 0), ("2", 1)])
def test_an_error_in_an_installed_package_is_old_until_that_is_replaced(repo, version, status):
    configure(repo, {"name": "types", "command": TSC.replace("a.ts", "node_modules/ids/a.d.ts")})
    base = repo.commit({".gitignore": "node_modules\n", "package.json": {"dependencies": {"ids": "1"}}})
    repo.write("node_modules/ids/a.d.ts", "wrong\n")
    repo.commit({"b.ts": "\n", "package.json": {"dependencies": {"ids": version}}})
    assert repo.check("--run", "--base", base)["exit"] == status


def test_dismissing_the_error_at_which_a_tool_stops_passes_no_unchecked_code(repo):
    configure(repo, {"name": "lint", "command": "cat said; exit 1"})
    base = repo.commit({"said": DENIED, "a/src/lib.rs": "fn a() {}\n"})
    name = repo.check("--run")["findings"][0]["id"]
    repo.run("dismiss", name, "--run", "--reason", "It is meant")
    repo.commit({"b/src/lib.rs": "// new\n"})
    assert repo.check("--run", "--base", base)["exit"] == 2
    assert repo.run("undo", name).returncode == 0


def test_a_dismissal_holds_when_a_formatter_wraps_the_line(repo):
    configure(
        repo, {"name": "lint", "command": "grep -Hn == a.rs | sed 's/: *[a-z].*/:1: error: same [eq]/'"}
    )
    repo.commit({"a.rs": "fn same(left: u8) -> bool { left == left }\n"})
    repo.run("dismiss", repo.check("--run")["findings"][0]["id"], "--run", "--reason", "It is meant")
    repo.commit({"a.rs": "fn same(left: u8) -> bool {\n    left == left\n}\n"})
    assert repo.check("--run")["exit"] == 0


@pytest.mark.parametrize(
    ("path", "above", "changed", "stops"),
    [
        ("a/src/lib.rs", b"", "a/tests/it.rs", True),
        ("a/src/lib.rs", b"#[cfg(test)]\nmod tests {", "b/src/lib.rs", False),
        ("a/tests/it.rs", b"", "b/src/lib.rs", False),
        ("a/src/main.rs", b"", "b/src/lib.rs", False),
    ],
)
def test_only_a_library_keeps_cargo_from_going_on(path, above, changed, stops):
    assert stops_another_crate(path, above, [changed], "cargo clippy --all-targets --keep-going") == stops


@pytest.mark.parametrize(("deleted", "status"), [("help.txt", 2), ("notes.txt", 0)])
def test_deleting_an_embedded_file_runs_the_compiler(repo, deleted, status):
    configure(repo, {"name": "lint", "command": "exit 1", "files": ["*.rs"]})
    base = repo.commit({"src/a.rs": 'include_str!("../help.txt")\n', deleted: "text\n"})
    (repo.root / deleted).unlink()
    repo.commit({"README.md": "new\n"})
    assert repo.check("--run", "--base", base)["exit"] == status


@pytest.mark.parametrize(
    ("more", "flags"),
    [
        ({}, "--all-targets --keep-going"),
        ({"justfile": "t:\n  cargo test --all-features\n"}, "--all-targets --all-features"),
        ({"benches/b.rs": "#![feature(test)]\n"}, "--bins --tests --examples"),
    ],
)
def test_init_has_clippy_check_all_that_builds(repo, more, flags):
    found = reviewers(repo, {"Cargo.toml": "\n", "tool/Cargo.toml": "[workspace]\n", **more})
    assert ([each.folder for each in found], flags in found[0].command) == ([".", "tool"], True)


@pytest.mark.parametrize(("options", "builds"), [({"outDir": "dist"}, [True]), ({}, [False, False])])
def test_init_builds_projects_that_refer_to_each_other_in_one_run(repo, options, builds):
    config = {"compilerOptions": options}
    files = {"a/tsconfig.json": config, "b/tsconfig.json": config | {"references": [{"path": "../a"}]}}
    assert ["--build" in each.command for each in reviewers(repo, files, "tsc")] == builds


def test_a_build_in_a_copy_leaves_the_checkouts_output_alone(repo):
    configure(repo, {"name": "tsc", "command": "echo new > out/a.js # tsc --build"})
    older = repo.commit({"tsconfig.json": '{"outDir": "./out"}', ".gitignore": "out\n"})
    repo.commit({"a.ts": "\n"})
    output = repo.write("out/a.js", "mine")
    assert (repo.check("--run", "--against", older)["exit"], output.read_text()) == (0, "mine")


def test_init_checks_the_types_of_components(repo):
    files = {
        "v/tsconfig.json": "{}",
        "v/A.vue": "\n",
        "s/A.svelte": "\n",
        "s/package.json": '{"svelte-check": "4"}',
    }
    found = reviewers(repo, files, "tsc", "vue-tsc")
    assert [(e.command.split()[0], e.files[-1]) for e in found] == [
        ("vue-tsc", "*.vue"),
        ("svelte-check", "*.svelte"),
    ]


START, ERROR = '1700000000000 START "/app"\n', '1700000000001 ERROR "A.svelte" 1:5 "It is no \\"number\\"."\n'
END = "1700000000002 COMPLETED 9 FILES {} ERRORS 0 WARNINGS 0 FILES_WITH_PROBLEMS\n"


@pytest.mark.parametrize(
    ("said", "status"),
    [(START + END.format(0), 0), (START + ERROR + END.format(1), 1), (START + ERROR, 2), (START, 2)],
)
def test_the_output_of_svelte_check_is_read(repo, said, status):
    repo.commit({"A.svelte": "<p>text</p>\n", "said.txt": said})
    assert repo.check("said.txt", "--policy", "strict")["exit"] == status


def test_biomes_reporter_for_github_owes_no_summary(repo):
    said = "::warning title=lint/style/useConst,file=a.ts,line=1,endLine=1,col=1,endColumn=2::Use const.\n"
    repo.commit({"a.ts": "let a = 1;\n", "said.txt": said})
    assert "summary" not in repo.run("check", "said.txt").stderr


@pytest.mark.parametrize(
    ("tag", "flags", "said"), [("e2e", "", 1), ("e2e", "-tags e2e", 0), ("linux", "", 0)]
)
def test_a_go_file_behind_a_build_tag_is_named(repo, tag, flags, said):
    configure(repo, {"name": "go-vet", "command": f"go vet {flags} ./..."})
    base = repo.commit({"a.go": "package a\n"})
    repo.commit({"b.go": f"//go:build {tag}\n\npackage a\n"})
    with Project(repo.root) as project:
        assert len(list(untagged_files(project, base))) == said


@pytest.mark.parametrize(("manifest", "said"), [("extra = []", 1), ('default = ["extra"]', 0)])
def test_rust_behind_a_feature_that_is_off_is_named(repo, manifest, said):
    configure(repo, {"name": "clippy", "command": "cargo clippy"})
    base = repo.commit({"Cargo.toml": f"[features]\n{manifest}\n"})
    repo.commit({"src/lib.rs": '#[cfg(feature = "extra")]\nfn a() {}\n'})
    with Project(repo.root) as project:
        assert len(list(untagged_files(project, base))) == said


def test_a_new_project_that_the_build_lacks_is_named(repo):
    configure(repo, {"name": "tsc", "command": "tsc --build --pretty false a/tsconfig.json"})
    config = {"compilerOptions": {"outDir": "dist"}}
    base = repo.commit({"a/tsconfig.json": config})
    repo.commit({"b/tsconfig.json": config | {"references": [{"path": "../a"}]}, "b/b.ts": "\n"})
    with Project(repo.root) as project:
        assert "a/tsconfig.json b/tsconfig.json" in "".join(uncovered_files(project, base))


@pytest.mark.parametrize(
    ("command", "files", "status"),
    [
        (TSC, {"a.ts": 'import {\n  b,\n} from "./b";\n', "b/index.ts": 'export * from "ids";\n'}, 1),
        (TSC, {"a.ts": 'import b from "./c";\n', "b.ts": 'export * from "ids";\n'}, 0),
        (
            f": mypy {{files}}; {MYPY}",
            {"a.py": "from lib import (\n  b,\n)\n", "lib/b.py": "import ids\n"},
            1,
        ),
    ],
)
def test_a_type_error_is_not_old_where_a_replaced_package_is_used_through_a_file(
    repo, command, files, status
):
    configure(repo, {"name": "types", "command": command, "files": ["*.py", "*.json"]})
    base = repo.commit({**files, "package.json": {"dependencies": {"ids": "1"}}})
    repo.commit({"package.json": {"dependencies": {"ids": "2"}}})
    assert repo.check("--run", "--base", base)["exit"] == status


@pytest.mark.parametrize(
    ("config", "left"),
    [
        ({"pyproject.toml": '[tool.mypy]\nexclude = ["^gen/$"]'}, ["a.py"]),
        ({"setup.cfg": "[mypy]\nexclude = (?x)(\n  ^a\\.py$ | ^x\n  )", "pyproject.toml": ""}, ["gen/a.py"]),
        ({"mypy.ini": "[mypy]", "pyproject.toml": '[tool.mypy]\nexclude = "a"'}, ["a.py", "gen/a.py"]),
        ({"mypy.ini": "[mypy]\nexclude = ("}, ["a.py", "gen/a.py"]),
    ],
)
def test_mypy_is_not_given_what_its_config_excludes(repo, config, left):
    repo.commit(config)
    with Project(repo.root) as project:
        mypy = Reviewer(name="mypy", command="mypy {files}")
        assert less_mypy_excludes(mypy, ["a.py", "gen/a.py"], project.snapshot.tree) == left


@pytest.mark.parametrize(("user", "status"), [("from gen import (\n  api,\n)\n", 1), ("import os\n", 0)])
def test_mypy_checks_an_excluded_file_through_one_that_imports_it(repo, user, status):
    command = f": mypy {{files}}; grep -q 1 gen/api.py && exit; {MYPY.replace('a.py', 'gen/api.py')}"
    configure(repo, {"name": "types", "command": command, "files": ["*.py"]})
    base = repo.commit({"mypy.ini": "[mypy]\nexclude = gen/", "a.py": user, "gen/api.py": "x = 1\n"})
    repo.commit({"gen/api.py": "x = y\n"})
    assert repo.check("--run", "--base", base)["exit"] == status
