barge-status(1)

# NAME

barge-status - show the backups, the receiver and what can be restored

# SYNOPSIS

*barge status* *--repo* _LOCATION_ [*--prometheus*]++
*barge status* *--all* [*--prometheus*]

# DESCRIPTION

*barge status* shows what a repository holds, and which points in time can be restored:

```
barge status --repo /srv/backups/main
```

It prints:

- the timeline and generation that a restore follows, or the reason why a restore would be refused
- what a disaster would lose now, if only the repository were left
- the sizes, other branches, the receivers, and the last verification
- the last drill, and how long its recovery took
- what is running on any host, and each command whose last run failed
- after a change of the key, which backups the old key still opens, and until when
- gaps in the WAL, recorded damage, and the backups. A backup that an instant restore needs is pinned
- a chart of the recovery windows of each timeline

You can restore any point in a window with *--time* and that window's *--timeline*.

*barge status* relies on the repository's journal and on object names, so it cannot see damage that
*barge verify* has not found. It exits 0 whatever it shows. Use *barge check* for alerts.

# OPTIONS

*-r*, *--repo* _LOCATION_
	The repository: a local directory, a remote directory, or a bucket. See *barge-init*(1).

*--all*
	Print one line for each profile of *barge.conf*(5) that has a repository, and one for each second
	repository. The line has the ages of the newest backup, the WAL, the last verification and the last drill.
	The repositories are read in parallel, and *--timeout* is 10s by default. barge gives up on those
	that are left when none has answered for 70s. If one cannot be read, its line
	says why, and the exit code is 1. With *--prometheus*, its gauge *barge_readable* is 0, and the exit code is 0.
	With *--json*, _profiles_ has an object for each line, with _profile_, _repo_, _ok_, and either _error_ or
	the fields below.

*--prometheus*
	Print gauges in the Prometheus text format, for example for the textfile collector of the node
	exporter. Each gauge has a name that starts with *barge_*, a help text, and the label *repo*.

See *barge*(1) for the options that every command takes.

# JSON

_backups_
	The backups, oldest first, as in *barge-list*(1).

_restorable_, _refusal_
	Whether a restore with no target would be accepted, and the reason if it would not.

_generation_, _timeline_
	The current generation and timeline.

_other\_branches_
	Each branch has _timeline_, _fork\_lsn_, and the number of its _backups_.

_other\_backups_
	The ids of the backups that belong to another branch or generation.

_gaps_
	Each gap has _timeline_, _begin\_lsn_ and _end\_lsn_, and _superseded_ if a backup follows the
	gap.

_windows_
	Each recovery window has _generation_, _timeline_, _from_, _to_, _begin\_lsn_, _end\_lsn_ and
	_backups_. If _from_ equals _to_, only *--backup* can restore that point.

_receivers_
	Each receiver has _host_, _slot_, _reported_, _streaming_, _synchronous_, _from\_standby_,
	_generation_, _timeline_, _lsn_ and _caught\_up_.

_drill_
	The last drill, with _time_, _id_, _passed_, _failure_ and _recovery\_seconds_.

_at\_risk_
	The repository has every change up to the time _since_, which was _seconds_ ago. _in\_spool_ is
	true if a synchronous receiver holds the later commits. barge goes by that receiver's last report
	until the report is older than twice its *--upload-every* and ten seconds. Without a receiver, barge cannot tell an
	idle server from a late one, so _since_ is the last archived commit or the newest backup. The
	field is missing if nothing can be restored.

_running_, _last\_runs_, _failed\_backup_
	The runs that are alive, the last run of each command by its name, and a failed backup that no
	good backup has followed. Each run is as in *barge-history*(1).

_old\_key_
	After a change of the key: when the key was _replaced_, how many _backups_ an old key opens, and
	how many of them are _pinned_. _until_ is when the others will have expired, if backups go on at
	their recent pace under the rules of the last expiry.

_repairable\_objects_
	The damaged objects of which nothing is lost yet.

_verified_
	When a backup was last read and found intact.

The object also has _damaged\_objects_, _encrypted_, _system\_identifier_, _backup\_bytes_,
_wal\_bytes_, _wal\_segments_ and _free\_bytes_. A field whose value is unknown is left out.

# EXAMPLES

```
barge status --repo /srv/backups/main
barge status --profile main --prometheus
```

# SEE ALSO

*barge*(1), *barge-check*(1), *barge-history*(1), *barge-restore*(1)
