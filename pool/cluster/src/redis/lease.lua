-- Leases tokens from a bucket that fills by this server's clock.
-- The bucket may go into debt. A lease is usable once the debt up to it is paid, so replicas that
-- want more than there is take turns.
local per_second, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local wanted, most_on_credit = tonumber(ARGV[3]), tonumber(ARGV[4])

local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local stored = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local own_fields = (tonumber(stored[1]) and tonumber(stored[2])) and 2 or 0
if redis.call('HLEN', KEYS[1]) ~= own_fields then
    return redis.error_reply('WRONGTYPE the key holds a hash that is not a rate limit')
end
-- A clock that steps back, as in a failover, adds nothing and takes nothing.
local elapsed = math.max(0, now - (tonumber(stored[2]) or now)) / 1e6
local tokens = math.min(burst, (tonumber(stored[1]) or burst) + elapsed * per_second)

local granted = math.min(wanted, math.max(most_on_credit, math.floor(tokens)))
tokens = tokens - granted

redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', now)
-- No key means a full bucket.
redis.call('EXPIRE', KEYS[1], math.min(2 ^ 31 - 1, math.ceil((burst - tokens) / per_second) + 1))
return { granted, tostring(math.max(0, -tokens) / per_second) }
