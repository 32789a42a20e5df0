# The runtime's exceptions as Python's.

cdef extern from "exchange/dlpack.hpp" nogil:
    """
    enum Trouble {
      kOtherTrouble, kBadValue, kBadIndex, kNoMemory, kDeviceTrouble, kBadType, kNotExchangeable
    };

    static Trouble current_trouble(std::string& message) {
      using namespace cyoffload;
      try {
        throw;
      } catch (const std::exception& error) {
        message = error.what();
        if (const auto* fault = dynamic_cast<const device::Error*>(&error))
          return fault->fault == device::Fault::NoMemory ? kNoMemory : kDeviceTrouble;
        if (dynamic_cast<const schedule::NoSuchDevice*>(&error)) return kDeviceTrouble;
        if (dynamic_cast<const std::bad_alloc*>(&error)) return kNoMemory;
        if (dynamic_cast<const array::WrongType*>(&error)) return kBadType;
        if (dynamic_cast<const exchange::NotExchangeable*>(&error)) return kNotExchangeable;
        if (dynamic_cast<const std::out_of_range*>(&error)) return kBadIndex;
        return dynamic_cast<const std::invalid_argument*>(&error) ? kBadValue : kOtherTrouble;
      }
    }
    """
    int current_trouble(string& message)


cdef int raise_translated() except -1:
    """For `except +`: raises the C++ exception that is being handled."""
    cdef string message
    kinds = RuntimeError, ValueError, IndexError, MemoryError, DeviceError, TypeError, BufferError
    kind = kinds[current_trouble(message)]
    raise kind(decoded(message))
