barge-report(1)

# NAME

barge-report - write a web page about the state of the backups

# SYNOPSIS

*barge report* *--repo* _LOCATION_ *-o* _FILE_

*barge report* *--all* *-o* _FILE_

# DESCRIPTION

*barge report* writes one HTML page for readers who do not use barge themselves:

```
barge report --all -o backups.html
```

The page needs no other file, runs no script and makes no request. It can be sent by mail, read on a
telephone, or printed. For each repository it shows:

- the state that *barge check* gives without a server, and the reasons unless that state is OK
- the newest backup, what a disaster would lose, the last verification and the last drill
- a time line of the last 31 days, with the restorable periods and the recorded runs
- charts of the size of each backup, and of what each backup added to the repository
- the largest databases and schemas, as in *barge-du*(1), without PostgreSQL's own small schemas
- tables of the restorable periods, the backups, the drills and the runs, each with its newest 40 rows

With several repositories, the page starts with a table of all of them, the worst first. Times are in
the local time zone, which *TZ* selects.

A repository that cannot be read is shown as critical, with the reason, and hides no other. With a
write-only key, the databases have only their OIDs. For plain files, the page shows directories.

The page has names from inside the repository, even if that is encrypted: labels, databases, schemas
and error messages. It has no rows of any table.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--all*
	Cover each profile of *barge.conf*(5) that has a repository, and each second repository, with its
	own key and limits.

*-o*, *--output* _FILE_
	Write the page to _FILE_ or _HOST_:_FILE_, or to standard output if _FILE_ is *-*. The file appears
	only once it is complete, and only its owner can read it.

*--max-backup-age* _DURATION_, *--max-wal-age* _DURATION_, *--max-verify-age* _DURATION_, *--require-synchronous*
	The limits by which the state is judged, as in *barge-check*(1). Those in a profile's section for
	*check* hold here too.

See *barge*(1) for the options that every command takes.

# EXIT STATUS

*barge report* exits 0 once the page is written, whatever state it shows. It exits 3 if it has written
the page but could not read a repository. Use *barge check* for alerts.

# JSON

_state_
	The worst state on the page: *OK*, *WARNING* or *CRITICAL*.

# EXAMPLES

```
barge report --repo /srv/backups/main -o main.html
TZ=Europe/Berlin barge report --all -o - > /var/www/html/backups.html
```

# SEE ALSO

*barge*(1), *barge-check*(1), *barge-du*(1), *barge-history*(1), *barge-status*(1)
