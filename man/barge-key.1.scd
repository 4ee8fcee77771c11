barge-key(1)

# NAME

barge-key - work with the keys of encrypted repositories

# SYNOPSIS

*barge key* _COMMAND_ [_OPTION_]...

# DESCRIPTION

*barge key* works with the keys of encrypted repositories. It derives a write-only key from the full
key, or replaces the full key:

```
barge key write-only --key-file main.key -o db1.key
barge key rotate --repo /srv/backups/main --key-file main.key -o new.key
```

The full key is written by *barge init --encrypt*. Its file must be private: see *--key-file* in
*barge*(1). Spaces and line ends in a key do not matter, so you may paste a key in any layout.

# COMMANDS

*write-only*
	Make a key that can back up but cannot restore. See *barge-key-write-only*(1).

*rotate*
	Give a repository a new key. See *barge-key-rotate*(1).

# SEE ALSO

*barge*(1), *barge-init*(1)
