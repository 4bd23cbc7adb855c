/* The limits that an administrator can set, and the file that holds them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t max_clients;
    uint32_t max_clients_per_user;
    uint32_t max_processes;
    uint32_t max_processes_per_user;
    uint32_t max_frequency_hz;
    uint32_t max_request_bytes;
    uint32_t idle_client_seconds;
    uint32_t buffer_mib;
    uint32_t buffer_mib_per_user;
    uint32_t buffer_mib_per_recording;
    uint32_t remember_mappings;
} Settings;

Settings settings_for_service(void);

/* A private daemon has its client's own rights, so it limits little but its memory. */
Settings settings_for_private_daemon(void);

/* Changes the settings that the text names. An error gives `path` and the line. */
bool settings_parse(Settings *settings, const char *text, const char *path, GError **error);

bool settings_load(Settings *settings, const char *path, GError **error);
