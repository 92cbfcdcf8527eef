/* What one of a model's inputs is given: a picture or a tensor, read from a file. */

#ifndef RUN_FEED_H
#define RUN_FEED_H

#include "tools/run/stream/sources.h"

typedef struct run_feed {
    const char *path; /* NULL while the input has nothing */
    acl_image *image;
    const acl_tensor *tensor;
    acl_tensor_file *file; /* of the inputs that share a file, one owns it */
} run_feed;

/* Reads a source into `feeds`, which has an entry for each input of the model. It goes to `input`,
 * unless it is a .safetensors file that was given without a name: that names its own inputs. */
cli_status run_load_feed(run_feed *feeds, const acl_model *model, const run_source *source,
                         size_t input, acl_report *report);
void run_clear_feed(run_feed *feed);

#endif
