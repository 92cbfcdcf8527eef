/* The edits that a caller asks of a source graph, whatever its format: state from a pair of an
 * input and an output, constants from inputs, and a cut. */

#ifndef ACL_FORMATS_EDITS_H
#define ACL_FORMATS_EDITS_H

#include "formats/import.h"

typedef struct acl_tie {
    const char *input, *output; /* with one `*` in each, or in neither */
} acl_tie;

/* ---- edits.c. These return false once they have reported why. -------------------------------- */

bool acl_tie_states(acl_graph *source, const acl_tie *ties, size_t count, acl_report *report);
/* The tensor bears the input's name, and is copied. */
bool acl_fix_input(acl_graph *source, const acl_named_tensor *tensor, acl_report *report);

/* ---- cut.c ----------------------------------------------------------------------------------- */

/* The output that has this name, or has it as an alias while no value has it; or NULL. */
const acl_output *acl_output_called(const acl_graph *graph, const char *name);
/* A value by its name in the file, its own name, or an input's alias, in that order; NULL once it
 * is reported that there is none. `purpose` follows "there is no value 'x' ". The graph may be a
 * checked one. */
acl_value *acl_find_value(const acl_graph *graph, const char *name, const char *purpose,
                          acl_report *report);
/* The same for an output's name too, and only for a value outside all branches and bodies. */
acl_value *acl_find_outer_value(const acl_graph *source, const char *name, const char *purpose,
                                acl_report *report);

typedef ACL_LIST(acl_output) acl_output_list;

/* Replaces the outputs. One that is shown together with an output that has gone becomes plain. */
void acl_set_outputs(acl_graph *source, acl_output_list outputs);
/* Whether an input names the extent. */
bool acl_inputs_name(const acl_graph *source, const char *extent);
/* Takes an input off the list. Its defaults pass to the others that name those extents. */
void acl_unlist_input(acl_graph *source, size_t index);

/* What a reader said of one part of a model: of the values with ids from `first` up to `end`. */
typedef struct acl_held_part {
    acl_report *report, *outer;
    size_t first, end;
} acl_held_part;

/* What is said of a model's parts is held back until it is known which of them a cut needs. */
typedef ACL_LIST(acl_held_part) acl_held;

/* A reader puts these around each input, constant and node, which may nest. In between, `*report`
 * is the part's own. With `held` NULL they do nothing. */
acl_held_part acl_hold(const acl_held *held, const acl_graph *graph, acl_report **report);
void acl_end_hold(acl_held *held, const acl_graph *graph, acl_held_part part, acl_report **report);
/* Reports all that is still held. */
void acl_release(acl_held *held, acl_report *report);

/* Makes the cut's values the only outputs, and drops all that they do not need, along with what is
 * held about that. False if a name is wrong, which is reported. */
bool acl_cut_graph(acl_graph *source, const acl_cut *cut, acl_held *held, acl_report *report);

#endif
