FROM __BASE__ AS build
WORKDIR /src
__STEPS__
RUN CGO_ENABLED=0 go build -trimpath -tags timetzdata -o /out/service __PACKAGE__ && mkdir -m 1777 /out/tmp

# Only the program: copy any file that it reads at run time as well.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /
ENV PORT=__PORT__
USER 1000
EXPOSE __PORT__
ENTRYPOINT ["/service"]
