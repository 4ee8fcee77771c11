barge-repair(1)

# NAME

barge-repair - make a damaged repository whole

# SYNOPSIS

*barge repair* *--repo* _LOCATION_ [*--from* _LOCATION_] [_OPTION_]...

# DESCRIPTION

*barge repair* verifies a repository, and puts right what is damaged or missing. Run it when
*barge verify*, *barge check* or any other command reports damage:

```
barge repair --repo /srv/backups/main
barge repair --repo /srv/backups/main --from s3://backups/main
```

It exits 0 if the repository is whole afterwards. Otherwise it names what it could not save, by
backup and file, and exits 4. A repair removes no data, and can be interrupted and repeated.

[< *What is damaged*
:< *Where it comes from*
|  A few sectors of any object
:  The object's own parity.
|  One copy of the identity, the subject, a key change or a journal record
:  The other copy.
|  Both copies of the identity or of the last key change
:  Any snapshot that this release has written.
|  Journal records, or the whole journal
:  The snapshots, and the journal of *--from*.
|  Blocks of files
:  The same backup in *--from*. Otherwise a neighbouring backup of either repository that has the same blocks.
|  A backup's index or snapshot
:  The same backup in *--from*, which is then read in full.
|  WAL
:  A spool, a backup that holds the same segment, or *--from*.

Only the lost blocks are fetched, and only once, however many backups share them. Backups keep their
ids. The next *barge expire* removes the damaged objects that nothing needs any more.

If you have no second repository, take a backup and repair again. The new backup stores the damaged
blocks again, and the older backups can use those blocks that have not changed since.

## After a lost journal

A rebuilt journal has the pins and adoptions that existed at the newest backup, and the pins of
*--from*. Check the pins with *barge list* before the next expiry. A backup that was interrupted just
before its journal record is listed too, if all of its objects exist.

A snapshot of format 1 does not hold its backup's record. barge keeps those records in a second place
from the first backup that this release takes. Before that, a cluster's lost record can come only
from *--from*, but *barge extract --backup* _ID_ still reads the files.

## Limited rights

On a store that only appends, a repair only appends. It adds sound copies below _repairs/_, which
readers use where the original is damaged. A later repair with full access puts them in place.

A write-only key cannot verify content. With such a key, barge repairs only the damage that has been
recorded, or that *barge verify --quick* finds.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository to repair. See *barge-init*(1).

*--from* _LOCATION_
	A second repository of the same cluster, such as one that *barge sync* fills. It may have any key.

*--from-key-file* _FILE_, *--from-key-command* _COMMAND_
	The full key of the second repository. The default is the key of the first.

*--from-credentials* _FILE_
	The cloud's variables for the second repository, as in *--credentials*. A server that the file names
	takes the place of the first repository's server. The default is the credentials of the first.

*--from-s3-endpoint* _URL_, *--from-s3-region* _NAME_, *--from-s3-kms-key* _KEY_
	The S3 endpoint, region and KMS key of the second repository, if they differ from those of the first.

*--wait* _DURATION_
	Wait up to this long if another run holds the lock. The default is to exit 5 at once.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

_repaired_ has the names of the repaired objects and WAL files. _relisted\_backups_ has the ids that
the journal lists again.

Each element of _losses_ has the _backup_ and the _path_. For a part of a file, it also has the
_offset_ and the _length_ in bytes. If whole files are lost, their paths lie between _path_ and
_last\_path_, which is empty for the end of the backup.

# EXAMPLES

```
barge repair --repo /srv/backups/main --from s3://backups/main \\
  --from-key-file offsite.key
```

# SEE ALSO

*barge*(1), *barge-verify*(1), *barge-sync*(1), *barge-restore*(1)
