#include "analysis/replay/seating.h"

enum { MOST_SEATS = 4096 };

typedef struct {
    TeamMember **members;
    uint32_t reserved;
    double least_share;
    uint32_t seats; /* so far */
} Seating;

/* A generation is the members that start before the last of them has ended. */
static size_t generation_end(TeamMember **members, size_t first, size_t count)
{
    uint64_t last_end_ns = members[first]->end_ns;
    size_t end = first + 1;
    for (; end < count && members[end]->begin_ns < last_end_ns; end++)
        last_end_ns = MAX(last_end_ns, members[end]->end_ns);
    return end;
}

static void seat_generation(Seating *seating, size_t first, size_t end)
{
    double most = 0;
    for (size_t i = first; i < end; i++)
        most = MAX(most, seating->members[i]->work);
    g_autoptr(GArray) free_at = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (size_t i = first; i < end; i++) {
        TeamMember *member = seating->members[i];
        if (!member->must_sit && (member->work == 0 || member->work < most * seating->least_share))
            continue;
        /* Short threads may not overlap on a small machine, but each still stands for a CPU of its
         * own. So a seat is handed on only once the generation is as large as any before it. */
        guint seat = seating->reserved + free_at->len < seating->seats ? free_at->len : 0;
        while (seat < free_at->len && g_array_index(free_at, uint64_t, seat) > member->begin_ns)
            seat++;
        seat %= MOST_SEATS;
        if (seat == free_at->len)
            g_array_set_size(free_at, seat + 1);
        g_array_index(free_at, uint64_t, seat) = member->end_ns;
        member->seat = seating->reserved + seat;
        member->seats = 1;
    }
    seating->seats = MAX(seating->seats, seating->reserved + free_at->len);
}

uint32_t seat_team(const GPtrArray *members, uint32_t reserved, double least_share)
{
    Seating seating = {(TeamMember **)members->pdata, reserved, least_share, reserved};
    for (size_t first = 0, end = 0; first < members->len; first = end) {
        end = generation_end(seating.members, first, members->len);
        seat_generation(&seating, first, end);
    }
    for (guint i = 0; i < members->len; i++) {
        if (seating.members[i]->seats > 0)
            seating.members[i]->seats = seating.seats;
    }
    return seating.seats;
}
