"""A model of what a disk may hold after a power cut.

A file's bytes are safe once the file is synced, and a name once its directory is. Whatever changed
since may have reached the disk or not: each sector, each file's size and each name on its own.
"""

import os
import stat

SECTOR = 512


class Disk:
    """Watches a directory that is wholly synced at the start."""

    def __init__(self, root):
        self.descriptors = {}
        # By inode, each state since the last sync, oldest first: bytes, or inodes by name.
        self.states = {}
        self.root = self._watch(root)
        self.look()

    def _watch(self, name, directory=None):
        """Hold a file open, so that it outlives its name and its inode is not used again."""
        inode = os.stat(name, dir_fd=directory).st_ino
        if inode not in self.descriptors:
            self.descriptors[inode] = os.open(name, os.O_RDONLY, dir_fd=directory)
        return inode

    def _read(self, inode):
        fd = self.descriptors[inode]
        status = os.fstat(fd)
        if stat.S_ISDIR(status.st_mode):
            return {name: self._watch(name, fd) for name in os.listdir(fd)}
        return os.pread(fd, status.st_size, 0)

    def look(self):
        """Note what the running system sees now. No process may be changing it."""
        first, seen = not self.states, set()
        while unseen := self.descriptors.keys() - seen:
            for inode in unseen:
                now = self._read(inode)
                states = self.states.setdefault(inode, [now if first else type(now)()])
                if now != states[-1]:
                    states.append(now)
            seen |= unseen

    def sync(self, inode):
        if inode in self.states:
            del self.states[inode][:-1]

    def remains(self, pick_name, pick_bytes, inode=None):
        """One outcome of a cut now, as nested dictionaries. Each `pick` chooses among states."""
        states = self.states[inode or self.root]
        if isinstance(states[0], dict):
            names = {name: pick_name(states).get(name) for name in sorted(set().union(*states))}
            return {n: self.remains(pick_name, pick_bytes, i) for n, i in names.items() if i}
        size = len(pick_bytes(states))
        sectors = (pick_bytes(states)[at : at + SECTOR] for at in range(0, size, SECTOR))
        return b"".join(sector.ljust(SECTOR, b"\0") for sector in sectors)[:size]

    def close(self):
        for fd in self.descriptors.values():
            os.close(fd)


def write_tree(path, tree):
    path.mkdir()
    for name, content in tree.items():
        if isinstance(content, dict):
            write_tree(path / name, content)
        else:
            (path / name).write_bytes(content)
