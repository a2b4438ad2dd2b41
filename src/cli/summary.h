/* What `rwc apply` tells a person about a run. */
#ifndef RWC_CLI_SUMMARY_H
#define RWC_CLI_SUMMARY_H

#include "base/text.h"
#include "rwc/rwc.h"

/* The rules that fired, the operators whose counts changed, and the totals. */
void summary_add(Text *text, const rwc_report *report, uint64_t bytes_after);
/* What held the run back: the opset, or --stop-after. */
void summary_add_notes(Text *text, const rwc_report *report);
/* One line. */
void summary_add_firing(Text *text, size_t number, const rwc_firing *firing);

/* Says so if `--opset` has raised an operator past what ONNX Runtime can load. */
void summary_add_opset_note(Text *text, const rwc_report *report, int64_t raised_to);

#endif
