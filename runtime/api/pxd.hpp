// What the functions of __init__.pxd do.
#pragma once

#include "array/ready/operations.hpp"

namespace cyoffload::api {

// `request` is a cyoffload_request. Errors name the operation.
void operate(array::ready::Operations& operations, void* request);

// Takes and gives pins as cyoffload_pxd.h encodes them. Throws schedule::NoSuchDevice.
int exchange_pin(int code);

}  // namespace cyoffload::api
