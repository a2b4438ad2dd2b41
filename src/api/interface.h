/* The options that change a model's inputs and outputs, and what `--check` needs of them. */
#ifndef RWC_API_INTERFACE_H
#define RWC_API_INTERFACE_H

#include "api/api.h"

/* One application of those options. `rules` and `stages` may be NULL. */
typedef struct InterfaceJob {
    Model *model;
    const rwc_options *options;
    const rwc_rules *rules; /* They declare operators, and so types. */
    const RewriteOptions *stages;
} InterfaceJob;

/* Whether any option gives an input another shape, or chooses or renames inputs or outputs. */
bool interface_is_edited(const rwc_options *options);
/* The steps of interface_apply: --shape and --dim; --from, --to, --add-output and --drop-output;
 * and --rename. */
void interface_apply_sizes(InterfaceJob job);
void interface_apply_cuts(InterfaceJob job);
void interface_apply_names(InterfaceJob job);
void interface_apply(InterfaceJob job);
/* --write-shapes. */
void interface_finish(InterfaceJob job);

#endif
