/* The dynamic loader. */
#include "os/library.h"

#include <dlfcn.h>

/* ISO C has no conversion between these two. */
typedef union Address {
    void *data;
    LibraryFunction function;
} Address;

void *library_open(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

LibraryFunction library_function(void *library, const char *name) {
    return (Address){.data = dlsym(library, name)}.function;
}

const char *library_error(void) {
    return dlerror();
}

const char *library_path(LibraryFunction function) {
    Dl_info found;
    return dladdr((Address){.function = function}.data, &found) ? found.dli_fname : "";
}
