// Creates as many threads as its argument says, then replies. It exits silently with 1 if one is
// refused. With a second argument it prints that count instead, and keeps the threads for a minute.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_one_minute(void *unused) {
    sleep(60);
    return unused;
}

int main(int argument_count, char **arguments) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (int index = 0; index < atoi(arguments[1]); index++) {
        pthread_t thread;
        if (pthread_create(&thread, &attributes, sleep_one_minute, NULL) != 0) return 1;
    }
    puts(argument_count > 2 ? arguments[1] : "UP");
    fflush(stdout);
    if (argument_count > 2) sleep(60);
}
