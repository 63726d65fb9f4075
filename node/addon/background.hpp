#pragma once

#include <napi.h>

#include <functional>

namespace cellwise::node {

/// Does `work` on one of libuv's threads, and then resolves to what `finish` makes on this one.
inline Napi::Promise in_background(Napi::Env env, std::function<void()> work,
                                   std::function<Napi::Value(Napi::Env)> finish) {
  struct Worker : Napi::AsyncWorker {
    explicit Worker(Napi::Env env) : Napi::AsyncWorker(env), deferred(env) {}
    void Execute() override { work(); }
    void OnOK() override { deferred.Resolve(finish(Env())); }
    void OnError(const Napi::Error& error) override { deferred.Reject(error.Value()); }

    std::function<void()> work;
    std::function<Napi::Value(Napi::Env)> finish;
    Napi::Promise::Deferred deferred;
  };
  auto* worker = new Worker(env);  // It deletes itself when it has settled the promise.
  worker->work = std::move(work);
  worker->finish = std::move(finish);
  worker->Queue();
  return worker->deferred.Promise();
}

}  // namespace cellwise::node
