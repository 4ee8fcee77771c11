barge-key-rotate(1)

# NAME

barge-key-rotate - give an encrypted repository a new key

# SYNOPSIS

*barge key rotate* *--repo* _LOCATION_ *--key-file* _OLD_ *-o* _NEW_

# DESCRIPTION

*barge key rotate* makes a new full key, and makes it the key of the repository:

```
barge key rotate --repo /srv/backups/main --key-file main.key -o new.key
```

It needs the current full key. It adds two small objects and rewrites nothing, so it takes seconds,
and works on a store that only appends.

The new key opens everything. The old key opens nothing that is written afterwards. The next backup
is full-size, because it reuses nothing that the old key opens. The old key's reach therefore ends
when the earlier backups and their WAL expire, and *barge status* shows when that will be. A pinned
backup stays open to the old key for as long as it is kept.

## Replacing the keys

Replace the old full key wherever it is used for this repository. Make new write-only keys with
*barge key write-only*. Another repository that has the same key is not affected.

[< *With the old key*
:< *What happens*
|  *wal receive*
:  It goes on acknowledging commits, keeps the WAL in its spool, and warns. It reads its key again every few seconds, so you need only replace the file.
|  *list*, and *restore*, *dump*, *extract* or *export* with *--backup* _ID_
:  They read what is older than the change, and warn.
|  Any other command
:  It says that the key was replaced, and fails. A server keeps its WAL while *wal push* fails.

## If it is interrupted

_NEW_ is durable before the repository changes, and the change takes effect in one step. So one of
the two keys is always the current key. Run the same command again to finish the work.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository. See *barge-init*(1).

*-o*, *--output* _NEW_
	Write the new key to this file, which only its owner can read. An existing file is refused, unless
	an interrupted rotation of the same key has written it.

*--wait* _DURATION_
	Wait up to this long if a backup or another run holds the lock. The default is to exit 5 at once.

See *barge*(1) for the options that every command takes.

# JSON

_key\_file_ is the name of the new key. _old\_key_ is as in *barge-status*(1).

# SEE ALSO

*barge*(1), *barge-key-write-only*(1), *barge-status*(1)
