/* Classifies each picture on a thread of its own, with clones that share the packed weights. */

#include <pthread.h>

#include "common.h"

enum { MOST_WORKERS = 16 };

typedef struct worker {
    pthread_t thread;
    acl_executor *executor;
    const char *picture;
} worker;

static void *work(void *context)
{
    const worker *self = context;
    acl_report *report = printing_report(); /* a report, too, is for one thread at a time */
    set_picture(self->executor, 0, self->picture, report);
    must(acl_executor_run(self->executor, report));
    acl_report_destroy(report);
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc - 2;
    require(count > 0 && count <= MOST_WORKERS, "usage: threads MODEL PICTURE... (up to 16)");
    acl_report *report = printing_report();
    acl_options *options = acl_options_create();
    must(acl_options_set_threads(options, 1)); /* or each clone would take all the cores */
    acl_executor *original = open_model(argv[1], options, report);

    worker workers[MOST_WORKERS];
    for (int i = 0; i < count; i++) {
        workers[i].picture = argv[2 + i];
        must(acl_executor_clone(original, &workers[i].executor, report));
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0,
                "a thread could not be started");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        puts(best_label(workers[i].executor, 0));
        acl_executor_destroy(workers[i].executor);
    }

    acl_executor_destroy(original);
    acl_options_destroy(options);
    acl_report_destroy(report);
    return 0;
}
