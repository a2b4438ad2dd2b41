/* Shared libraries that are loaded at run time. They stay until the process ends. */
#ifndef RWC_OS_LIBRARY_H
#define RWC_OS_LIBRARY_H

typedef void (*LibraryFunction)(void);

/* Both return NULL on failure, and library_error then says why. */
void *library_open(const char *path);
LibraryFunction library_function(void *library, const char *name);
const char *library_error(void);
/* The path of the file that holds a function, or "". */
const char *library_path(LibraryFunction function);

#endif
