"""An interactive bash on a terminal of its own."""

import os
import pty
import re
import select

from harness import wait_until


class Terminal:
    def __init__(self, *options, env=None):
        pid, self.master = pty.fork()
        if pid == 0:
            settings = {"PS1": "ready> ", "HISTFILE": "", "LC_ALL": "C"}
            os.execvpe("bash", ["bash", "--norc", *options, "-bi"], os.environ | settings | (env or {}))
        self.unread = ""
        self.expect("ready> ")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern):
        def shown():
            while select.select([self.master], [], [], 0)[0]:
                self.unread += os.read(self.master, 4096).decode()
            return re.search(pattern, self.unread, re.DOTALL)
        match = wait_until(shown, repr(pattern))
        self.unread = self.unread[match.end():]
        return match

    def status(self):
        self.expect("ready> ")
        self.type("echo status $?\n")
        return int(self.expect(r"status (\d+)\s")[1])


class Completer(Terminal):
    """Presses keys in readline, and reads the line back."""

    INSERT_ALL, SHOW_LINE = "\x1b*", "\x14"

    def __init__(self, setup, env=None):
        super().__init__(env={"TERM": "dumb", "INPUTRC": os.devnull} | (env or {}))
        self.type(f"""{setup}; bind -x '"\\C-t": echo "<$READLINE_LINE>" END; READLINE_LINE='; echo SET$?\n""")
        self.expect("SET0.*ready> ")

    def line_after(self, keys):
        self.type(keys + self.SHOW_LINE)
        return self.expect(r"<([^<]*)> END.*ready> ")[1]

    def candidates(self, line):
        """For the line's last word."""
        return set(self.line_after(line + self.INSERT_ALL)[line.rindex(" "):].split())
