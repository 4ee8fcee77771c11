barge-verify(1)

# NAME

barge-verify - check an archive for damage

# SYNOPSIS

*barge verify* [*-i* _FILE_]

# DESCRIPTION

Reads and decodes the whole archive, and writes nothing. On damage it names the
offset and the file that it had reached, and exits 4.

In barge's own archives it checks every frame's checksums and number, every tar
header, the index and the end mark, so it finds any cut and any change to what
would be extracted. In other archives it checks what their format offers. A plain
tar archive has checksums only for its headers.

# OPTIONS

*-i*, *--input* _FILE_
	Read the archive from _FILE_, here or on another host, not standard input.

See *barge*(1) for the options that every command takes.

# EXAMPLES

```
barge verify -i main.tar.zst
age -d -i key main.tar.zst.age | barge verify
```

# SEE ALSO

*barge*(1), *barge-extract*(1)
