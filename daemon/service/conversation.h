/* The protocol's rules: which request may come when, and what is answered. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/session.pb-c.h"

/* What the requests do. Once `start` has succeeded, the conversation writes nothing more. */
typedef struct {
    bool (*admit)(void *context, GError **error);
    Np__Inspection *(*inspect)(void *context, const Np__Inspect *request, GError **error);
    bool (*start)(void *context, const Np__Start *request, int fd, GError **error);
    void (*stop)(void *context);
    void *context;
    bool is_service;
    size_t max_request_bytes;
    bool takes_fds; /* closing one can wait for a file system that its sender controls */
} ConversationHost;

typedef struct Conversation Conversation;

/* Borrows the socket, which must not block. */
Conversation *conversation_new(int socket, const ConversationHost *host);

/* Handles at most one request. False when the connection should be closed: with an error if the
 * client was at fault, and without one if it has left. */
bool conversation_step(Conversation *conversation, GError **error);

/* Sends the error as a Refusal, if the socket takes it. */
bool conversation_refuse(int socket, const GError *reason, GError **error);

void conversation_free(Conversation *conversation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conversation, conversation_free)
