#include "base/error.h"

#include <errno.h>
#include <unistd.h>

GQuark numaprof_error_quark(void)
{
    return g_quark_from_static_string("numaprof-error");
}

static ErrorCode code_for_errno(int errnum)
{
    switch (errnum) {
    case EACCES:
    case EPERM:
        return ERROR_PERMISSION;
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case ENOSYS:
    case EOPNOTSUPP:
        return ERROR_UNSUPPORTED;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
        return ERROR_LIMIT;
    default:
        return ERROR_IO;
    }
}

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, NUMAPROF_ERROR, (int)code, message);
    return false;
}

bool error_set_errno(GError **error, int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (errnum == EMFILE) {
        long limit = sysconf(_SC_OPEN_MAX);
        return error_set(error, ERROR_LIMIT,
                         "%s: all %ld file descriptors are in use.\n"
                         "  Raise the limit:  ulimit -n %ld",
                         message, limit, MAX(4 * limit, 4096));
    }
    return error_set(error, code_for_errno(errnum), "%s: %s", message, g_strerror(errnum));
}
