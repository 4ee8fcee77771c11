barge-verify(1)

# NAME

barge-verify - check an archive or a repository for damage

# SYNOPSIS

*barge verify* [*-i* _FILE_]

*barge verify* *--repo* _LOCATION_ [*--backup* _ID_] [*--quick* | *--sample* _PERCENT_]

# DESCRIPTION

*barge verify* reads a repository or an archive, and exits 4 if it finds damage:

```
barge verify --repo /srv/backups/main
barge verify -i main.tar.zst
```

Verify a repository regularly. Backups share blocks, so new backups inherit damage until the damage
is found. *barge-repair*(1) puts the damage right.

## A repository

With *--repo*, barge checks the journal and every backup, and compares each block with its hash. It
reads each object once, however many backups share the object. It warns of each damaged object and
the backups that use it. Then it names the backups that cannot be restored in full.

Unless you give *--backup*, barge also checks each record of the archived WAL and looks for gaps. A
backup that is followed by damaged WAL can still be restored up to the damage. A gap that a receiver
has recorded counts only until the next backup. Finally barge plans a restore with no target, and
exits 4 if that restore would be refused.

If the repository is writable, barge records the damage that it finds in backups and WAL. Other
commands that run into damage record it too. The next backup then stores the damaged blocks again.
If you put back a good copy of an object, the next full verification clears the damage marks.

Damage that parity or a second copy can heal makes barge exit 4 too, although nothing is lost yet. If
the repository has several backups but no journal record at all, barge reports the journal as lost. The same report
appears if a new repository's first backups were all interrupted at their very end. In that case it
stops once a backup succeeds.

## An archive

barge reads and decodes the whole archive, and writes nothing. On damage it names the offset and the
file that it had reached.

In its own archives, barge checks the checksums and number of every frame, every tar header, the
index and the end mark. It therefore finds any truncation, and any change to what would be
extracted. In other archives it checks what their format allows. A plain tar archive has checksums
only for its headers.

# OPTIONS

*-i*, *--input* _FILE_
	Read the archive from _FILE_, which may be local or remote, or *-* for standard input.

*-r*, *--repo* _LOCATION_
	Check this repository, which may be local or remote.

*--as-of* _TIME_
	Read a versioned bucket as it was at _TIME_. See *barge*(1).

*--backup* _ID_
	Check only this backup. _ID_ is an id, a unique prefix of an id, or *latest* for the newest backup of the
	current branch.

*--quick*
	Read only the indexes, and the journal since its last summary. For objects that hold content,
	check only the size. A quick check does not mark a backup as verified. A write-only key is
	enough.

*--priority* _LEVEL_
	*low*, the default, or *normal*, as in *barge-backup*(1).

*--sample* _PERCENT_
	Do the quick check, and read the next _PERCENT_ of the repository's bytes in full. The journal records
	where each sample ends, so 20 runs with *--sample 5* go through the whole repository. For *barge check*,
	the repository counts as verified when the last of those runs ends, so set *--max-verify-age* to match.
	Only a full verification checks the WAL records that cross from one segment into the next.

*--notify* _URL_, *--notify-always*, *--on-failure* _COMMAND_, *--log* _FILE_
	Report the run's result to a webhook, a command or a log. See NOTIFICATIONS in *barge*(1).
	*barge-history*(1) lists the earlier runs.

See *barge*(1) for the options that every command takes.

# JSON

For a repository, the object described in *barge*(1) also has _backups\_checked_, _damaged\_backups_
and _damaged\_objects_. _damaged\_backups_ is an array of ids. Each element of _damaged\_objects_
has _name_, _problem_ and _backups_. With *--sample*, _last\_sample_ is true if the next run starts anew.

# EXAMPLES

```
barge verify --repo /srv/backups/main
barge verify -i main.tar.zst
age -d -i key main.tar.zst.age | barge verify -i -
```

# SEE ALSO

*barge*(1), *barge-repair*(1), *barge-extract*(1)
