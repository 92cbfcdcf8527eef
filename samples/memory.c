/* Loads a graph, its weights and a picture from memory, as from an archive or a socket. */

#include "common.h"

typedef struct blob {
    void *bytes;
    size_t size;
} blob;

static blob read_whole(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    require(size > 0 && fseek(file, 0, SEEK_SET) == 0, "a file is missing or empty");
    blob whole = {malloc((size_t)size), (size_t)size};
    require(whole.bytes && fread(whole.bytes, whole.size, 1, file) == 1, "a file cannot be read");
    fclose(file);
    return whole;
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: memory GRAPH WEIGHTS PICTURE");
    blob graph = read_whole(argv[1]), weights = read_whole(argv[2]), picture = read_whole(argv[3]);
    acl_report *report = printing_report();
    acl_model *model;
    acl_image *image;
    must(acl_model_load_memory(graph.bytes, graph.size, weights.bytes, weights.size, NULL, &model,
                               report));
    must(acl_image_load_memory(picture.bytes, picture.size, &image, report));
    free(graph.bytes); /* the library keeps what it needs */
    free(weights.bytes);
    free(picture.bytes);

    acl_executor *executor;
    must(acl_executor_create(model, NULL, &executor, report));
    must(acl_executor_set_input_image(executor, 0, 0, image, report));
    must(acl_executor_run(executor, report));
    acl_class best; /* it has no label, since such a model opens no file of them */
    if (acl_executor_top_classes(executor, 0, 0, &best, 1) == 1)
        printf("class %zu\n", best.index);

    acl_executor_destroy(executor);
    acl_image_destroy(image);
    acl_model_destroy(model);
    acl_report_destroy(report);
    return 0;
}
