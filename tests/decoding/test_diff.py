from reviewgate.decoding.diff import parse_hunks, parse_patch


def rows(hunk):
    return [(line.sign, line.old_number, line.number, line.text) for line in hunk.lines]


def test_a_saved_hunk_may_be_cut_short():
    (hunk,) = parse_hunks("@@ -10,7 +20,8 @@ def f():\r\n a\r\n-b\r\n+c\r\n+d\r\n\r\n e")
    assert rows(hunk) == [
        (" ", 10, 20, "a"),
        ("-", 11, 21, "b"),
        ("+", 12, 21, "c"),
        ("+", 12, 22, "d"),
        (" ", 12, 23, ""),
        (" ", 13, 24, "e"),
    ]


def test_a_patch_with_a_quoted_rename_a_deletion_and_stray_bytes():
    patch = (
        b'diff --git a.py "t\\tb.py"\nrename from a.py\nrename to "t\\tb.py"\n--- a.py\n+++ "t\\tb.py"\n'
        b"@@ -3 +2,0 @@\n-caf\xe9\n@@ -9,0 +9 @@\n+diff --git x x\n\\ No newline at end of file\n"
        b"diff --git new.png new.png\nnew file mode 100644\nBinary files /dev/null and new.png differ"
    )
    renamed, image = parse_patch(patch.decode("utf-8", "surrogateescape"))
    assert (renamed.old_path, renamed.path) == ("a.py", "t\tb.py")
    assert [hunk.span for hunk in renamed.hunks] == [(2, 3), (9, 9)]
    assert list(map(rows, renamed.hunks)) == [[("-", 3, 3, "café")], [("+", 10, 9, "diff --git x x")]]
    assert (image.path, image.old_path, image.binary) == ("new.png", None, True)
