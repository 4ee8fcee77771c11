barge.conf(5)

# NAME

barge.conf - the configuration file of barge

# DESCRIPTION

The configuration file holds options that you would otherwise repeat on every command line. With
this _/etc/barge/barge.conf_, a backup is just *barge backup --profile main*:

```
keep-daily = 7
keep-wal = 3d

[main]
repo = /srv/backups/main
via = postgres@db1    # for backup
host = db1
username = barge
synchronous = yes     # for wal receive
```

An option's value comes from the first of these places that has it:

. the command line
. an environment variable, such as *BARGE_KEEP_LAST* for *--keep-last*
. the section *[*_PROFILE_*:*_COMMAND_*]*, for the profile that *--profile* or *BARGE_PROFILE* names
. the section *[*_PROFILE_*]*
. the section *[global:*_COMMAND_*]*
. the lines of the file before any section, or in *[global]*

The value *off* takes back what a later place in this list has set, so that the option has its
default. For example, *keep-weekly = off* switches off a global rule for one profile. To give the
word itself as a value, put it in quotes.

barge reads only one file, the first of these:

. the file that *--config* or *BARGE_CONFIG* names
. _~/.config/barge/barge.conf_, or _barge/barge.conf_ below *XDG_CONFIG_HOME* if that is set
. _/etc/barge/barge.conf_

*barge serve* and the fast-archiver flags read no configuration file.

# SYNTAX

A line is _KEY_ *=* _VALUE_ or *[*_PROFILE_*]*. A key is the long name of an option. Keys and
profile names are not case-sensitive, and *\_* may stand for *-*.

A *#* or a *;* begins a comment, at the start of a line or after a space. To use these characters in
a value, put quotes around the value. There are no escapes. A value that starts with *~/* is in the
home directory. Other relative paths start in the directory where barge is run.

An option without a value takes *yes* or *no*, *on* or *off*, *true* or *false*, *1* or *0*. Write
sizes like *1GB* or *1 GiB*, and durations like *90m* or *7 days*.

To repeat an option, write one line for each value. Only *via* accepts several values on one line,
separated by commas or spaces. The following lines look like lists, so a command that would use them
exits 2:

[< *Line*
:< *If you mean one value*
|  An *exclude* with a space, a comma, a semicolon, a colon or a bar
:  Put a backslash before that character. Quotes around the pattern also work, unless several of its words have a *\**.
|  A *set* or a *tablespace-map* with a second _NAME_=_VALUE_
:  Put the value in quotes.
|  A comment after a semicolon that starts like another value, as in *sql = SELECT 1 ; SELECT 2*
:  Put quotes around a script, and begin comments with *#*.

The file is UTF-8, with any kind of line ends. The file may have at most 1 MiB, and a line at most
16 KiB.

A wrong key, value or profile makes every command exit 2, with a message that names the line. An
empty value is wrong too. barge reads the values of the chosen profile only, so after an edit run
*barge status --all*. An environment variable that is empty or unknown is ignored,
unless it is *BARGE_PROFILE* or starts with *BARGE_KEEP*.

# WHERE A KEY APPLIES

A key in the section of a command applies to that command alone. *repo* and the retention rules cannot stand there.
The following profile receives WAL from
whichever server is the primary, takes its backups on a standby, and knows where to restore:

```
[main]
repo = /srv/backups/main
host = db1,db2,db3
username = barge

[main:backup]
via = postgres@db1, postgres@db2, postgres@db3
prefer = standby
host = off
username = off

[main:restore]
pgdata = /srv/restore/main
set = port=5433
```

Elsewhere, a key applies to every command that has that option, with these exceptions:

[< *Key*
:< *Exception*
|  *pgdata*, *exclude*, *directory*, *allow-running*
:  Apply only to *backup*
|  *database*
:  Applies only to *drill*
|  *port*
:  Does not apply to *open*
|  *slot*, *set*
:  Do not apply to *restore*
|  *repo*
:  Is ignored with *-i* and with *backup -o*
|  The keys that name the server
:  Are ignored with *--files*
|  *stream*
:  Overrides *pgdata*, *via* and *prefer* from a place of lower precedence, and is overridden by *pgdata* or *via*
|  The retention rules
:  Are ignored with *expire --backup*
|  *key-file*, *key-command*
:  Either one overrides the other from a place of lower precedence. So do their forms with *to-* and *from-*
|  *sample*
:  Is ignored with *--quick*, *--backup* or an archive
|  *dbname*
:  Is refused if its connection string would override a *--host*, *--port* or *--username* from a place of higher precedence

The following options say what to do in one run, so only the command line can give them:
*adopt*, *all*, *append-only*, *as-of*, *backup*, *config*, *delete*, *delta*, *discard-wal*, *drops*, *dry-run*,
*exclusive*, *follow*, *generation*, *input*, *instant*, *keep-settings*, *last*, *latest*, *lsn*, *name*, *only*, *output*,
*overwrite*, *primary*, *profile*, *prometheus*, *read-only*, *root*, *salvage*, *schema*, *since*, *standby*,
*start*, *table*, *take-over*, *time*, *timeline*, *until*, *waldir* and *xid*.

The section of *restore* may have *waldir*, which is ignored with *-D*, and *primary* and *slot*, which
are ignored without *--standby*.

## A second repository

The section *[*_PROFILE_*:second]* describes the repository to which *barge sync* copies:

```
[main:second]
repo = s3://backups/main
key-file = /etc/barge/offsite.key
keep-monthly = 12
```

*--profile main:second* then makes a command work on that repository, for example *init*, *expire*,
*check* or *restore*. *backup*, *sync*, *run* and *wal receive* refuse such a profile.

[< *Keys of the section*
:< *If a key is left out*
|  *repo*, *key-file*, *key-command*, *credentials*, *s3-endpoint*, *s3-region*, *s3-kms-key*
:  The profile's *to*, *to-key-file* and so on count, since they are the same keys under the names that *sync* has for them. Otherwise the first repository's value holds.
|  The retention rules, *max-backup-age*, *max-wal-age*, *max-verify-age*, *verify-every*, *quick*, *sample*
:  *[global:second]* counts, and otherwise the default. The first repository's rules never hold for the second, so without rules of its own nothing expires there.

All other keys are shared by both repositories. *expire* on the second refuses *BARGE_KEEP* variables. *check* asks the server only for the first.

## Standard input or the repository

*extract*, *list* and *verify* can read either a repository or standard input. When *repo* is
configured, the first row that fits decides:

[< *Case*
:< *barge reads*
|  The command line has *-i -*.
:  Standard input
|  The command line has *--repo*, *--backup*, *--quick*, *--profile* or *--config*.
:  The repository
|  *extract --overwrite* runs in a pipe.
:  Standard input
|  Standard input holds an archive.
:  Standard input
|  Standard input is a terminal, holds text, or is an empty pipe, as under cron.
:  The repository
|  A pipe stays silent for five seconds, the command is *list* or *verify*, and *BARGE_REPO* is set.
:  The repository
|  A pipe stays silent in any other case.
:  Nothing yet. barge says that it is waiting.

# SYSTEMD

*barge@*_PROFILE_*.timer* covers a whole profile. It starts the receiver, and runs *barge run* each night at
01:00. For a profile without a receiver, first run *systemctl mask barge-wal@*_PROFILE_.

The other units each run one command, for schedules of your own. All units run as the user *postgres*.

[[ *Unit*
:< *Runs*
|  *barge-wal@*_PROFILE_*.service*
:  *wal receive*, continuously
|  *barge-backup@*_PROFILE_*.timer*
:  *backup*, each night at 01:00
|  *barge-verify@*_PROFILE_*.timer*
:  *verify*, on Saturdays at 04:00
|  *barge-drill@*_PROFILE_*.timer*
:  *drill*, on Sundays at 04:00

Use *systemctl edit* to change a time or the user. An upgrade of the package restarts nothing,
because commits may be waiting for a receiver.

# SEE ALSO

*barge*(1)
