/* Tries one thing that a shell cannot, and exits 0 if it worked. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int reach(struct sockaddr *address, socklen_t size) {
    return connect(socket(address->sa_family, SOCK_STREAM, 0), address, size) != 0;
}

int main(int count, char **words) {
    const char *verb = words[1], *object = words[count - 1];
    struct sockaddr_in port = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    socklen_t size = sizeof port;

    if (!strcmp(verb, "port")) {
        port.sin_port = htons(atoi(object));
        return reach((struct sockaddr *)&port, size);
    }
    if (!strcmp(verb, "socket")) {
        strncpy(path.sun_path, object, sizeof path.sun_path - 1);
        return reach((struct sockaddr *)&path, sizeof path);
    }
    if (!strcmp(verb, "own-port")) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        return bind(server, (struct sockaddr *)&port, size) || listen(server, 1) ||
               getsockname(server, (struct sockaddr *)&port, &size) || reach((struct sockaddr *)&port, size);
    }
    if (!strcmp(verb, "own-terminal")) {
        int ours = posix_openpt(O_RDWR | O_NOCTTY);
        return grantpt(ours) || unlockpt(ours) || !isatty(open(ptsname(ours), O_RDWR | O_NOCTTY));
    }
    if (!strcmp(verb, "interfaces")) return !if_nameindex();
    /* Leaves a daemon that locks the file for as long as it lives and the file exists. */
    if (!strcmp(verb, "daemon")) {
        int ready[2];
        char byte;
        if (pipe(ready)) return 1;
        if (fork()) return read(ready[0], &byte, 1) != 1;
        if (setsid() < 0 || fork()) return 0;
        if (flock(open(object, O_RDWR | O_CREAT, 0600), LOCK_EX) || write(ready[1], "", 1) != 1) return 1;
        while (!access(object, F_OK)) usleep(20000);
        return 0;
    }
    if (!strcmp(verb, "hold-mib")) {
        size_t bytes = (size_t)atoi(object) << 20;
        volatile char *memory = malloc(bytes);
        for (size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
        return sleep(60);
    }
    return 2;
}
