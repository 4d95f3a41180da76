"""Run `reviewgate merge`, and interfere at its Nth file operation in the drop folder.

usage: interrupted_merge.py N kill|full|SHELL-LINE. It exits 99 if merge ended before that operation.
"""

import errno
import os
import signal
import subprocess
import sys

from reviewgate.cli.main import main

left, how = int(sys.argv[1]), sys.argv[2]


def interfere(event, args):
    global left
    if event not in ("open", "os.link", "os.rename", "os.remove") or "review-drops" not in str(args[0]):
        return
    left -= 1
    if left == 0 and how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif left <= 0 and how == "full":
        if event in ("os.link", "os.rename") or (event == "open" and args[2] & os.O_CREAT):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    elif left == 0:
        subprocess.run(how, shell=True, check=True)


sys.addaudithook(interfere)
status = main(["merge"])
sys.exit(99 if left > 0 else status)
