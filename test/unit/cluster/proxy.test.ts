// The expected values follow the documentation of Go's golang.org/x/net/http/httpproxy.
import { expect, test } from "vitest";
import { proxyFromEnvironment } from "../../../src/cluster/proxy.js";

const PROXY = "http://proxy.invalid:3128";

test.each([
  ["https://api.example.com", "", "proxied"],
  ["https://localhost:6443", "", "direct"],
  ["https://127.0.0.2:6443", "", "direct"],
  ["https://[::1]:6443", "", "direct"],
  ["https://api.example.com", "*", "direct"],
  ["https://api.example.com", "other.org, EXAMPLE.com", "direct"],
  ["https://example.com", "example.com", "direct"],
  ["https://example.com", ".example.com", "proxied"],
  ["https://example.com", "*.example.com", "proxied"],
  ["https://api.example.com", "*.example.com", "direct"],
  ["https://badexample.com", "example.com", "proxied"],
  ["https://api.example.com", "example.com:443", "direct"],
  ["https://api.example.com:6443", "example.com:443", "proxied"],
  ["https://10.96.0.1", "10.96.0.0/12", "direct"],
  ["https://10.112.0.1", "10.96.0.0/12,10.0.0.0/99", "proxied"],
  ["https://10.96.0.1:6443", "10.96.0.1:6443", "direct"],
  ["https://10.96.0.1", "0.1", "proxied"],
  ["https://[fd00::1]", "fd00::/8", "direct"],
  ["https://[fd00::1]", "fd00:0::1", "direct"],
  ["https://[fd00::1]:6443", "[fd00::1]:443", "proxied"],
])("%s with NO_PROXY=%s is %s", (server, NO_PROXY, route) => {
  const proxy = proxyFromEnvironment(new URL(server), { HTTPS_PROXY: PROXY, NO_PROXY });
  expect(proxy).toBe(route === "proxied" ? PROXY : undefined);
});

test("upper case wins, each scheme has its own variable, and a bare address means HTTP", () => {
  const server = new URL("https://api.example.com");
  expect(proxyFromEnvironment(server, { HTTPS_PROXY: PROXY, https_proxy: "other" })).toBe(PROXY);
  expect(proxyFromEnvironment(server, { HTTPS_PROXY: "", https_proxy: "proxy.invalid:3128" })).toBe(PROXY);
  expect(proxyFromEnvironment(server, { HTTP_PROXY: PROXY })).toBeUndefined();
  expect(proxyFromEnvironment(server, { HTTPS_PROXY: PROXY, no_proxy: "example.com" })).toBeUndefined();
});
