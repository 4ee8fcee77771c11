// With LD_PRELOAD, fails each read of one sector of one file, as a worn disk does.
// BAD_SECTOR is "INODE:OFFSET". A file that takes the same name later has another inode.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread64(int file, void* bytes, size_t count, off64_t offset) {
  unsigned long inode = 0;
  long bad = 0;
  struct stat status;
  if (sscanf(getenv("BAD_SECTOR"), "%lu:%ld", &inode, &bad) == 2 && fstat(file, &status) == 0 &&
      status.st_ino == inode && offset < bad + 4096 && offset + (long)count > bad) {
    if (offset >= bad) {
      errno = EIO;
      return -1;
    }
    count = (size_t)(bad - offset);
  }
  return syscall(SYS_pread64, file, bytes, count, offset);
}
