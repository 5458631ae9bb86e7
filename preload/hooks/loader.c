/* Libraries that are loaded so that their calls pass the hooks by. The loader looks at the return
 * address to see whose RUNPATH and namespace apply, so both hooks must end in a jump. */
#include "hooks/hook.h"
#include "record/image.h"

HOOK void *hook_dlopen(const char *path, int mode)
{
    if (path && mode & RTLD_DEEPBIND)
        image_add_note(HL_NOTE_DEEPBIND);
    return REAL(dlopen)(path, mode);
}

HOOK void *hook_dlmopen(Lmid_t namespace, const char *path, int mode)
{
    if (path && (namespace != LM_ID_BASE || mode & RTLD_DEEPBIND))
        image_add_note(namespace != LM_ID_BASE ? HL_NOTE_DLMOPEN : HL_NOTE_DEEPBIND);
    return REAL(dlmopen)(namespace, path, mode);
}

EXPORT(dlopen);
EXPORT(dlmopen);
