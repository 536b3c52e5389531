// Preloaded into the program, this numbers the calls that change files, and ends it before the one that KILL_AT names.
// A write that spans pages counts twice, since a kill can also fall between them.
// With FULL_AT instead, the disk is full from that call on, and with SLOW_AT each call from there on takes 2 ms more.
// With HOLD, each call and each message waits until the test allows it; see `held` in launcher.py.
// With none of them, the count is printed at the end.
// Only files under the working folder count, since a GPU's driver writes to others at any moment.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_long calls;

static int reached(const char* name, long call) { return getenv(name) && call >= atol(getenv(name)); }

static int path_counts(const char* path) {
  char folder[PATH_MAX];
  return path[0] != '/' || (getcwd(folder, sizeof folder) && strncmp(path, folder, strlen(folder)) == 0);
}

static int file_counts(int file) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' && path_counts(path);
}

// Makes the file that HOLD names, and waits for the test to take it away. Once its folder has gone, nothing waits.
static void hold(void) {
  const char* const mark = getenv("HOLD");
  if (!mark) return;
  const int cause = errno;
  mknod(mark, S_IFREG | S_IRUSR, 0);
  while (access(mark, F_OK) == 0) usleep(200);
  errno = cause;
}

static int fails(int takes_room) {
  hold();
  const long call = calls++;
  if (reached("KILL_AT", call)) raise(SIGKILL);
  if (reached("SLOW_AT", call)) usleep(2000);
  if (!takes_room || !reached("FULL_AT", call)) return 0;
  errno = ENOSPC;
  return 1;
}

__attribute__((destructor)) static void report(void) {
  if (!getenv("KILL_AT") && !getenv("FULL_AT") && !getenv("SLOW_AT") && !getenv("HOLD")) printf("%ld\n", (long)calls);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t at) {
  if (!file_counts(file)) return REAL(pwrite64)(file, bytes, count, at);
  if (fails(1)) return -1;
  const off64_t first_part = ((at + count / 2) | 4095) + 1 - at;
  if (first_part >= (off64_t)count) return REAL(pwrite64)(file, bytes, count, at);
  REAL(pwrite64)(file, bytes, first_part, at);
  return fails(1) ? first_part : REAL(pwrite64)(file, bytes, count, at);
}

ssize_t pwrite(int file, const void* bytes, size_t count, off_t at) { return pwrite64(file, bytes, count, at); }

ssize_t write(int file, const void* bytes, size_t count) {
  const off_t at = file > STDERR_FILENO && file_counts(file) ? lseek(file, 0, SEEK_CUR) : -1;
  if (at < 0) return REAL(write)(file, bytes, count);
  const ssize_t done = pwrite64(file, bytes, count, at);
  if (done > 0) lseek(file, done, SEEK_CUR);
  return done;
}

#define COUNTED(result, name, counts, takes_room, parameters, ...) \
  result name parameters { return counts && fails(takes_room) ? -1 : REAL(name)(__VA_ARGS__); }

COUNTED(ssize_t, writev, file_counts(file), 1, (int file, const struct iovec* parts, int count), file, parts, count)
COUNTED(ssize_t, sendfile, file_counts(to), 1, (int to, int from, off_t* at, size_t count), to, from, at, count)
COUNTED(int, mkdir, path_counts(path), 1, (const char* path, mode_t mode), path, mode)
COUNTED(int, ftruncate, file_counts(file), 0, (int file, off_t size), file, size)
COUNTED(int, ftruncate64, file_counts(file), 0, (int file, off64_t size), file, size)
COUNTED(int, rename, path_counts(to), 0, (const char* from, const char* to), from, to)
COUNTED(int, remove, path_counts(path), 0, (const char* path), path)
COUNTED(int, rmdir, path_counts(path), 0, (const char* path), path)

#define MESSAGE(name, ...)                              \
  int name(FILE* stream, __VA_ARGS__, ...) {            \
    if (stream == stderr) hold();                       \
    va_list values;                                     \
    va_start(values, format);                           \
    const int count = vfprintf(stream, format, values); \
    va_end(values);                                     \
    return count;                                       \
  }

MESSAGE(fprintf, const char* format)
MESSAGE(__fprintf_chk, int flag, const char* format)

// The tests end the process and not the machine, so they need not wait for the disk.
int fsync(int file) { return 0; }
int fdatasync(int file) { return 0; }
