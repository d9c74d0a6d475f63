/* Preloaded into a test process, this logs each call that changes a file below one folder, whether
 * Python, Arrow or SQLite makes it, and spoils the call with a given number. Linux with glibc. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KILL, ERROR, FULL };
enum { FREES, TAKES_SPACE };

static char folder[PATH_MAX];
static int calls, target, fault, log_fd;

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

void arm(const char *below, int call, int kind, int log) {
    snprintf(folder, sizeof folder, "%s", below);
    calls = 0, target = call, fault = kind, log_fd = log;
}

/* A disk that is full stays so. An I/O error happens once. */
static int fails(const char *name, int needs, const char *path, const char *other) {
    if (!*folder || strncmp(path, folder, strlen(folder))) return 0;
    int call = __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
    dprintf(log_fd, "%s\t%s\t%s\n", name, path, other);
    if (target < 0 || call < target) return 0;
    if (fault == KILL) kill(getpid(), SIGKILL);
    if (fault == ERROR ? call > target : needs == FREES) return 0;
    errno = fault == ERROR ? EIO : ENOSPC;
    return 1;
}

static int fails_at(const char *name, int needs, int fd, const char *inner) {
    if (!*folder) return 0;
    if (*inner == '/') return fails(name, needs, inner, "");
    char link[32], path[2 * PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, PATH_MAX) < 0) return 0;
    if (*inner) strcat(strcat(path, "/"), inner);
    return fails(name, needs, path, "");
}

#define OPEN(name)                                                                                  \
    int name(const char *path, int flags, ...) {                                                    \
        va_list rest;                                                                               \
        va_start(rest, flags);                                                                      \
        int mode = va_arg(rest, int);                                                               \
        va_end(rest);                                                                               \
        if (flags & O_CREAT && access(path, F_OK) && fails("create", TAKES_SPACE, path, "")) return -1; \
        return REAL(name)(path, flags, mode);                                                       \
    }
OPEN(open)
OPEN(open64)

ssize_t write(int fd, const void *data, size_t size) {
    return fails_at("write", TAKES_SPACE, fd, "") ? -1 : REAL(write)(fd, data, size);
}
ssize_t pwrite(int fd, const void *data, size_t size, off_t at) {
    return fails_at("write", TAKES_SPACE, fd, "") ? -1 : REAL(pwrite)(fd, data, size, at);
}
ssize_t pwrite64(int fd, const void *data, size_t size, off64_t at) {
    return fails_at("write", TAKES_SPACE, fd, "") ? -1 : REAL(pwrite64)(fd, data, size, at);
}
int ftruncate64(int fd, off64_t size) {
    return fails_at("truncate", FREES, fd, "") ? -1 : REAL(ftruncate64)(fd, size);
}
/* No test loses the page cache, so a sync need only be logged. */
int fsync(int fd) { return -fails_at("sync", TAKES_SPACE, fd, ""); }
int fdatasync(int fd) { return fsync(fd); }
int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) && fails("mkdir", TAKES_SPACE, path, "") ? -1 : REAL(mkdir)(path, mode);
}
int rename(const char *from, const char *to) {
    return fails("rename", TAKES_SPACE, from, to) ? -1 : REAL(rename)(from, to);
}
int unlink(const char *path) { return fails("unlink", FREES, path, "") ? -1 : REAL(unlink)(path); }
int unlinkat(int fd, const char *path, int flags) {
    return fails_at("unlink", FREES, fd, path) ? -1 : REAL(unlinkat)(fd, path, flags);
}
int rmdir(const char *path) { return fails("rmdir", FREES, path, "") ? -1 : REAL(rmdir)(path); }
