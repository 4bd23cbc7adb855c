#include "collector/placement/page_abilities.h"

#include <fcntl.h>
#include <numaif.h>
#include <stdint.h>

#include "base/error.h"
#include "base/owned_fd.h"
#include "base/page.h"

#define PAGEMAP_FRAME_MASK ((UINT64_C(1) << 55) - 1)

bool can_use_move_pages(GError **error)
{
    int status = 0;
    void *page = &status;
    if (move_pages(0, 1, &page, NULL, &status, 0) == 0)
        return true;
    return error_set(error, ERROR_UNSUPPORTED,
                     "move_pages fails: %s.\n  In a container, allow it in the seccomp profile "
                     "(Docker: --cap-add SYS_NICE), or attach from outside.",
                     g_strerror(errno));
}

bool can_see_page_frames(GError **error)
{
    g_auto(OwnedFd) pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entry = 0;
    off_t offset = (off_t)((uintptr_t)&entry / BASE_PAGE_BYTES * sizeof entry);
    if (pagemap < 0 || pread(pagemap, &entry, sizeof entry, offset) < 0)
        return error_set_errno(error, errno, "cannot read /proc/self/pagemap");
    if (entry & PAGEMAP_FRAME_MASK)
        return true;
    return error_set(error, ERROR_PERMISSION,
                     "pagemap shows page frames only with CAP_SYS_ADMIN.\n"
                     "  Start the service:  sudo systemctl enable --now numaprofd");
}
