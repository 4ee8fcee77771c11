barge-expire(1)

# NAME

barge-expire - remove old backups and WAL

# SYNOPSIS

*barge expire* *--repo* _LOCATION_ [*--keep-*_RULE_ _N_]... [*--backup* _ID_] [_OPTION_]...

# DESCRIPTION

*barge expire* removes the backups and the WAL that your retention rules no longer keep. This
example keeps a backup for each of the last 7 days and 12 months, and can still restore any point in
the last 3 days:

```
barge expire --repo /srv/backups/main --keep-daily 7 \\
  --keep-monthly 12 --keep-wal 3d
```

Add *--dry-run* to see why each backup would stay or go. *barge backup* takes the same rules, and
applies them after a successful backup.

# WHICH BACKUPS STAY

A backup stays if any rule keeps it. If you give no rule and no *--backup*, nothing expires.

[[ *Rule*
:< *Backups that stay*
|  *--keep-last* _N_
:  The _N_ newest backups.
|  *--keep-daily* _N_
:  The last backup of each of the last _N_ days that have a backup. The hourly, weekly, monthly and yearly rules work the same way.
|  *--keep-wal* _DURATION_
:  Every backup made in that period, and the last backup before the period.

These backups always stay, whatever the rules say:

[< *Backup*
:[ *Later WAL stays too*
|  The newest backup
:  Yes
|  The newest undamaged backup
:  Yes
|  The newest without checksum failures
:  Yes
|  The closest to the end of the current timeline
:  Yes
|  A backup that a restore is reading
:  Yes
|  A backup pinned with *barge pin*
:  No

The backup closest to the end of the timeline is usually the newest backup, unless the newest comes
from a lagging standby. A damaged backup does not count towards any rule's _N_.

Ages are measured from the newest backup, and not from today. If backups fail for a month, the last
good backups therefore do not expire.

# WHICH WAL STAYS

If the repository has a WAL archive, the rules also decide how far back point-in-time recovery can
go. This period is the recovery window.

[[ *Rules given*
:< *Recovery window*
|  *--keep-wal 3d*, with any others
:  The last three days.
|  *--keep-hourly* to *--keep-yearly*
:  As far back as the rules reach, but at most seven days. *--keep-daily 2* gives two days, and *--keep-weekly 4* gives seven.
|  *--keep-last*
:  From the oldest backup that the rule keeps.

The last backup before the window stays too, because recovery has to start from it. When the hourly
to yearly rules set the window, barge also keeps the last backup of each day in the window, and the
first backup after any gap in the WAL.

A backup whose later WAL has expired can still be restored, but only to the end of that backup.

# AN EXAMPLE WITH DATES

A backup has run at 01:00 every night since 1 March 2026. On Wednesday 18 March you expire
with *--keep-daily 2 --keep-weekly 3 --keep-wal 36h*. The recovery window starts 36 hours before the
newest backup, at about 13:00 on 16 March.

[[ *Backup*
:< *Result*
:< *Can be restored to*
|  18 March
:  Stays: newest, daily, weekly
:  Any later point
|  17 March
:  Stays: daily, in the window
:  Any later point
|  16 March
:  Stays: last before the window
:  Any later point
|  15 March
:  Stays: weekly (a Sunday)
:  The end of the backup
|  9-14 March
:  Expire
:  Nothing
|  8 March
:  Stays: weekly (a Sunday)
:  The end of the backup
|  1-7 March
:  Expire
:  Nothing

The WAL from before the backup of 16 March is removed.

# BRANCHES AND GENERATIONS

The rules are applied separately to each branch of the timeline history, and to each set of plain
directories. Backups of a test copy therefore never push out the real server's backups. The last
backups of an abandoned branch stay until you remove the branch with *--timeline*.

Backups of earlier generations are counted together with those of the current generation, so they
expire as they age. See _docs/guide/histories.md_.

# BACKUPS WITH WRONG DATES

A wrong clock must not expire good backups. barge therefore keeps more when a date looks wrong:

[< *Date*
:< *What barge does*
|  The newest backup is dated in the future, or earlier than the previous backup.
:  It expires nothing by age, and exits 3.
|  The gap between the previous backup and the newest is longer than the longest retention period.
:  It expires nothing by age, and exits 3. The third such gap in a row is accepted as your schedule.
|  A backup is dated over ten minutes later than the repository received it, or over ten minutes earlier than a backup stored before it.
:  It lets this backup push out no other backup under any rule. It exits 3 while this backup is the newest.
|  Many backups with different dates arrive at the same time.
:  It lets them use up at most two of a rule's hours, days, weeks, months or years.

The time of receipt is the file's mtime, or the object's time in a bucket. This time can only
make more backups stay, so it is safe to copy a repository without its file times.

# FAILURES AND CLEANUP

- *barge expire* also removes what failed backups have left, except the data from which the next
  backup can resume. Their temporary files are removed once they are a day old.
- It is safe to kill the command at any point. The next run with the same options finishes the work.
- It works on a full disk, provided that there is at least 1 MiB to remove.
- On storage where the repository's lock does not work, a backup that runs at the same time may
  fail. That backup is never listed with objects missing.
- A client of *barge serve --append-only* can mark a backup as expired. The backup's objects are
  removed only if the rules of this run agree. Otherwise they stay, with a warning.
- If barge cannot read which objects a remaining backup needs, it removes nothing and exits 4.
- A running restore puts a hold on its backup, which keeps the backup and its WAL. A restore that
  fails or is interrupted releases the hold at once. The hold stays for two hours if the restore is
  killed, cannot reach the repository, or leaves the WAL for its server to fetch.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--keep-last* _N_
	Keep the _N_ newest backups.

*--keep-hourly* _N_, *--keep-daily* _N_, *--keep-weekly* _N_, *--keep-monthly* _N_, *--keep-yearly* _N_
	Keep the last backup of each of the last _N_ hours, days, weeks, months or years that have a
	backup. A backup's date is its start in local time. Weeks begin on Monday. _N_ is from 1 to
	100,000.

*--keep-wal* _DURATION_
	Set the recovery window, such as *7d*. barge keeps the WAL and the backups of this period, and
	the last backup before it. With *0*, WAL is kept only from the backups that always stay, and you
	must give another rule too.

*--backup* _ID_
	Expire this backup, unless it is among the backups that always stay.

*--timeline* _N_
	Remove this branch of the current generation: the backups and the WAL that no other timeline
	needs. The current timeline cannot be removed. This option cannot be combined with a *--keep*
	option. *barge status* lists the branches.

*--discard-wal*
	Remove all archived WAL, as a last resort when the disk is full. Each backup can then be
	restored only to its own end. *barge check* is critical until you take a new backup.

*--wait* _DURATION_
	Wait up to this long if another run holds the repository's lock. The default is to exit 5 at
	once.

*-n*, *--dry-run*
	Print why each backup stays or goes, and change nothing.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

_expired_ and _kept_ are arrays of backup ids. _backups_ has _id_, _listed_, _expires_ and _reasons_
for each backup. _objects\_removed_, _wal\_segments\_removed_ and _bytes\_freed_ count what was
removed.

# EXAMPLES

```
barge expire --repo /srv/backups/main --keep-daily 7 \\
  --keep-monthly 12 --keep-wal 3d --dry-run
barge expire --repo /srv/backups/main --backup 20260301-130509
barge expire --repo /srv/backups/main --timeline 2 --dry-run
```

# SEE ALSO

*barge*(1), *barge-backup*(1), *barge-pin*(1)
