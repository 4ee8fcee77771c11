barge-list(1)

# NAME

barge-list - print what an archive holds

# SYNOPSIS

*barge list* [*-i* _FILE_] [*--long* | *--null* | *--json*]

# DESCRIPTION

Prints each entry of the archive on a line of its own, escaped as *tar*(1) does
it, with a slash after a directory. It reads and checks the whole archive, and
exits 4 on damage.

With *--json*, the object of *barge*(1) has the array _entries_. Each element has
_path_, _type_, _size_, _mode_ (in octal, as a string), _uid_, _gid_, _user_ and
_group_. Where they apply, it has _mtime_ (seconds since 1970),
_mtime\_nanoseconds_, _target_, _device\_major_ and _device\_minor_. The type is
_file_, _directory_, _symlink_, _hard\_link_, _fifo_, _character\_device_ or
_block\_device_.

In a name that is not UTF-8, U+FFFD stands for the stray bytes, and a second field
such as _path\_hex_ has the exact ones.

# OPTIONS

*-i*, *--input* _FILE_
	Read the archive from _FILE_, here or on another host, not standard input.

*-l*, *--long*
	Show the mode, owner, size, time and link target too. So does *--verbose*.

*--null*
	Print the exact names, each followed by a NUL, for *xargs -0*.

See *barge*(1) for the options that every command takes.

# EXAMPLES

```
barge list --long -i main.tar.zst
barge list --json -i main.tar.zst | jq -r '.entries[].path'
```

# SEE ALSO

*barge*(1), *barge-extract*(1)
