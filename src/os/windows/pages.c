/* Mapping files, and catching a fault in one. Windows lets nobody cut a mapped file short, but its
 * disk or its network may fail. */
#include "os/mapping.h"
#include "os/windows/win.h"

size_t system_page_size(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwAllocationGranularity;
}

const char *system_map(FileHandle file, uint64_t offset, size_t size, MAYBE_UNUSED bool populate) {
    HANDLE section = CreateFileMappingW(win_handle(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!win_check(section != NULL))
        return NULL;
    void *data = MapViewOfFile(section, FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, size);
    win_check(data != NULL);
    CloseHandle(section);
    return data;
}

void system_unmap(Bytes mapped) {
    UnmapViewOfFile(mapped.data);
}

size_t system_mapping_limit(void) {
    return SIZE_MAX;
}

/* Unlocking pages that are not locked takes them out of the working set. */
void system_release_pages(Bytes pages) {
    VirtualUnlock((void *)pages.data, pages.size);
}

/* A fault maps only a few pages here. */
bool system_isolate_pages(MAYBE_UNUSED Bytes pages) {
    return false;
}

static void *handler;

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    if (record->ExceptionCode == EXCEPTION_IN_PAGE_ERROR)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        mappings_fail_at((const void *)record->ExceptionInformation[1]);
    return EXCEPTION_CONTINUE_SEARCH;
}

void system_catch_faults(void) {
    handler = AddVectoredExceptionHandler(TRUE, on_exception);
}

void system_stop_catching_faults(void) {
    RemoveVectoredExceptionHandler(handler);
}

Status system_try_with_faults(Context *context, void (*body)(void *data), void *data) {
    return context_try(context, body, data);
}
