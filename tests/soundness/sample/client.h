/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLIENT_H
#define CLIENT_H

#include <linux/types.h>

int client_open_mailbox(bool inbound);
int client_send_doorbell(void);
int client_claim_doorbells(void);
int client_map_outbound(u32 size);
int client_linger_over_port_writes(bool on);
bool client_await_port_write(void);
bool client_port_write_has_ended(void);
bool client_start_two_reads(void);
bool client_read_is_pending(unsigned int n);
unsigned int client_callbacks(void);
void client_end_reads(void);
unsigned int client_raise(unsigned int irq);

#endif
