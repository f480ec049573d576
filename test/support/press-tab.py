"""Types each line into an interactive shell, presses Tab, and prints the completed lines as JSON.

Usage: press-tab.py 'SHELL ARGS' SETUP LINE...
SETUP is a command that must also set the prompt to "ready>".
"""
import json, os, pty, re, signal, sys

shell, setup, *lines = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(shell.split()[0], shell.split())


def read_until(text):
    screen = b""
    while not screen.endswith(text):
        screen += os.read(terminal, 1)
        # fish asks what the terminal can do, and waits for the answer.
        if screen.endswith(b"\x1b[0c"):
            os.write(terminal, b"\x1b[?62c")
    return screen.decode(errors="replace")


def completed(line):
    # Keys that arrive before the prompt would miss the line editor.
    read_until(b"ready>")
    # After the Tab, Ctrl-A puts printf before the line, so that the shell prints the line's words.
    os.write(terminal, f"{line}\t @\x01printf '{{%s}}' \n".encode())
    return " ".join(re.findall(r"\{([^%{}@\x1b]+)\}", read_until(b"{@}")))


signal.alarm(60)
os.write(terminal, f"{setup}\n".encode())
print(json.dumps([completed(line) for line in lines]))
os.kill(pid, signal.SIGKILL)
