/* Telling, from its contents, what a file is that is not an ONNX model. */
#ifndef RWC_ONNX_OTHER_FORMATS_H
#define RWC_ONNX_OTHER_FORMATS_H

#include "base/text.h"

/* Looks only at its start. */
bool file_is_text(Bytes bytes);
bool file_is_lfs_pointer(Bytes bytes);
bool file_is_npy(Bytes bytes);
bool file_is_npz(Bytes bytes);
/* Says what a file is when it is plainly something other than an ONNX model; or NULL. */
const char *file_other_format(Bytes bytes);

#endif
