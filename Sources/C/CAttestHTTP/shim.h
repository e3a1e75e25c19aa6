#pragma once

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>

// No path takes a query, so it is emptied before libmicrohttpd splits it. A note on each of a thousand arguments would
// fill the connection's memory, and version 0.9.75 then never answers. The text is in the connection's own buffer.
static inline void *attest_http_drop_query(void *context, const char *target, struct MHD_Connection *connection) {
    char *mark = target ? strchr((char *)target, '?') : NULL;
    if (mark) mark[1] = '\0';
    return NULL;
}

// Swift cannot make the variadic call. The daemon has one thread, and takes over the listening socket.
static inline struct MHD_Daemon *attest_http_start(int listener, MHD_AccessHandlerCallback handler,
                                                   MHD_RequestCompletedCallback completed, void *context) {
    return MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handler, context,
                            MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, 128u,
                            MHD_OPTION_CONNECTION_TIMEOUT, 10u, MHD_OPTION_NOTIFY_COMPLETED, completed, context,
                            MHD_OPTION_URI_LOG_CALLBACK, attest_http_drop_query, NULL, MHD_OPTION_END);
}

// Paths stay as they were sent, so that an escaped NUL cannot cut one short.
static inline size_t attest_http_keep_escapes(void *context, struct MHD_Connection *connection, char *text) {
    return strlen(text);
}

// A daemon without a thread or a listening socket. Its owner adds the connections, and runs it when its poller is ready.
static inline struct MHD_Daemon *attest_http_start_on_loop(MHD_AccessHandlerCallback handler,
                                                           MHD_RequestCompletedCallback completed,
                                                           MHD_NotifyConnectionCallback notify, void *context,
                                                           size_t memory_for_headers) {
    return MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET | MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handler,
                            context, MHD_OPTION_CONNECTION_LIMIT, 1u << 30, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                            memory_for_headers, MHD_OPTION_UNESCAPE_CALLBACK, attest_http_keep_escapes, NULL,
                            MHD_OPTION_NOTIFY_COMPLETED, completed, context, MHD_OPTION_NOTIFY_CONNECTION, notify,
                            context, MHD_OPTION_URI_LOG_CALLBACK, attest_http_drop_query, NULL, MHD_OPTION_END);
}

static inline int attest_http_poller(struct MHD_Daemon *daemon) {
    return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static inline int attest_http_descriptor(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

// The rest is in C because Swift names libmicrohttpd's enum cases differently from one version to the next.

static inline enum MHD_Result attest_http_go_on(bool wanted) { return wanted ? MHD_YES : MHD_NO; }

static inline const char *attest_http_header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline void attest_http_each_header(struct MHD_Connection *connection, MHD_KeyValueIteratorN visit, void *owner) {
    MHD_get_connection_values_n(connection, MHD_HEADER_KIND, visit, owner);
}

// The daemon takes over the socket, and closes it even if this fails. It has no use for the peer's address.
static inline bool attest_http_add(struct MHD_Daemon *daemon, int descriptor) {
    struct sockaddr_in nowhere = {.sin_family = AF_INET};
    return MHD_add_connection(daemon, descriptor, (struct sockaddr *)&nowhere, sizeof nowhere) == MHD_YES;
}

// Returns whether work is left that the poller will not announce.
static inline bool attest_http_run(struct MHD_Daemon *daemon) {
    MHD_UNSIGNED_LONG_LONG milliseconds;
    MHD_run(daemon);
    return MHD_get_timeout(daemon, &milliseconds) == MHD_YES && milliseconds == 0;
}

static inline bool attest_http_is_closing(enum MHD_ConnectionNotificationCode code) {
    return code == MHD_CONNECTION_NOTIFY_CLOSED;
}

static inline bool attest_http_has_failed(enum MHD_RequestTerminationCode code) {
    return code == MHD_REQUEST_TERMINATED_WITH_ERROR;
}

static inline struct MHD_Response *attest_http_response(const void *body, size_t size) {
    return MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
}

static inline enum MHD_Result attest_http_respond(struct MHD_Connection *connection, unsigned status,
                                                  const void *text, size_t size) {
    struct MHD_Response *response = attest_http_response(text, size);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}
