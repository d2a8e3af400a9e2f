# Both stages use one Debian release, so that the binary finds the C library that it was linked with.
FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo build --release --locked --bin cfn-operator \
    && cp target/release/cfn-operator /cfn-operator

FROM debian:trixie-slim
LABEL org.opencontainers.image.title="cfn-operator" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /cfn-operator /usr/local/bin/
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["cfn-operator"]
