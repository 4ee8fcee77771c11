barge-sync(1)

# NAME

barge-sync - bring a second repository up to date

# SYNOPSIS

*barge sync* *--repo* _LOCATION_ *--to* _LOCATION_ [_OPTION_]...

# DESCRIPTION

*barge sync* copies new backups and WAL from one repository to a second repository, for example to
keep an off-site copy. Make the second repository with *barge init*, then run:

```
barge sync --repo /srv/backups/main --to vault:/srv/backups/main
```

Either repository may be local, remote or in a bucket, and they may have different keys. An encrypted
first repository needs its full key.

barge fetches and sends only the blocks that the newest backup in the second repository lacks. A backup
is read in full only if that newest backup is not a copy from this first repository. WAL that arrives
while a backup is copied is copied at once. If a run is interrupted, the next run finishes the work.

Backups keep their ids and their order. A backup is therefore not sent if the second repository
already has a later backup. Sync into a new repository before it takes backups of its own.

## Expiry and pins

*barge sync* removes no backups and no WAL, so run *barge expire* on each repository. What the
second repository has expired is not sent again. If the first repository has expired WAL before it
was copied, barge warns.

Pins are copied. As long as the first repository has a pin, each run sets that pin again in the
second. After *barge unpin* in the first repository, the next run removes the copied pin. A pin that
you set with *barge pin* in the second repository stays. Each run names the pinned backups that the
second repository lacks.

## Damage and conflicts

Generations, adoptions and removals of branches are copied too, so both repositories follow the same
history.

[< *Problem*
:< *What barge does*
|  WAL is damaged, or a backup is marked as damaged.
:  It skips the WAL or the backup, and exits 4.
|  A backup has damage that is not marked yet.
:  It marks the damage and stops. The next run skips the backup.
|  The second repository has recorded damage, or lacks an object of its newest backup.
:  It first repairs the second repository, as *barge repair --from* does, and warns of what it cannot save. It does not look for other damage, so run *barge verify* there too.
|  The second repository has WAL or backups that contradict the first.
:  It copies nothing, and exits 1.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The first repository, from which barge copies. See *barge-init*(1).

*--as-of* _TIME_
	Read the first repository, a versioned bucket, as it was at _TIME_. See *barge*(1).

*--to* _LOCATION_
	The second repository, to which barge copies.

*--to-key-file* _FILE_, *--to-key-command* _COMMAND_
	The key of the second repository, which may be write-only. Without this option, *--key-file* is
	used for whichever repository is encrypted.

*--to-plain*
	Allow copying from an encrypted repository into an unencrypted repository, which is otherwise
	refused. Private keys that a backup has kept are not copied.

*--to-credentials* _FILE_
	The cloud's variables for the second repository, as in *--credentials*. A server that the file names
	takes the place of the first repository's server. The default is the credentials of the first.

*--to-s3-endpoint* _URL_, *--to-s3-region* _NAME_, *--to-s3-kms-key* _KEY_
	The S3 endpoint, region and KMS key of the second repository, if they differ from those of the first.

*--follow*
	Keep running, and copy new WAL, backups and pins within seconds. SIGINT or SIGTERM ends the run with
	exit 0. A failure is a warning, and barge tries again. It exits only for a contradiction, a changed
	key or bad usage. The second repository is locked only while backups are copied, so *barge expire*
	can run on it.

*--wait* _DURATION_
	Wait up to this long if another run holds the lock. The default is to exit 5 at once.

*--reserve* _SIZE_
	The free space to leave on the second repository's disk, as in *barge-backup*(1).

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

_backups_ has the ids of the copied backups. _wal\_segments_ counts the copied segments.
_bytes\_stored_ is how much the backups have added to the second repository. _repaired_,
_relisted\_backups_ and _losses_ are as in *barge-repair*(1).

# EXAMPLES

```
barge sync --repo /srv/backups/main --to s3://backups/main \\
  --to-key-file offsite.key
```

# SEE ALSO

*barge*(1), *barge-init*(1), *barge-expire*(1), *barge-repair*(1)
