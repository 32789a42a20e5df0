#include "device/cuda/session.hpp"

namespace cyoffload::device::cuda {

Session::Session(const Card& card) : driver_(std::make_shared<Driver>(card.driver)) {
  driver_->check(driver_->init(0), "start");
  driver_->check(driver_->device_at(&device_, card.index), "find the card");
  if (driver_->uuid_of(device_) != card.info.uuid) {
    throw Error(Fault::Lost,
                "CUDA_VISIBLE_DEVICES has changed since the cards were listed.\n"
                "Set it before the process starts.");
  }
  driver_->check(driver_->retain_primary_context(&context_, device_), "open the card");
}

Session Session::within(Context context) const {
  Session other = *this;
  other.context_ = context;
  return other;
}

}  // namespace cyoffload::device::cuda
