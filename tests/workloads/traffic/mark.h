/* The address at which the guest tells the QEMU plugin to write its counts and start afresh. */
#pragma once

#define TRAFFIC_MARK_ADDRESS 0x4e554d410000UL
