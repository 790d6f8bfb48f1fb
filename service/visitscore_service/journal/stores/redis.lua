-- The operations of `Store`, each of which Redis runs as one step. ARGV[1] names the operation.
-- A folder is a hash of its parts. Its number is the revision that created it, padded with zeros
-- so that entries at one position sort by it.
local prefix = 'visitscore:journal:'
local numbers, changes, unswept = prefix .. 'numbers', prefix .. 'changes', prefix .. 'unswept'
local listings = {LISTINGS}
local operations = {}

local function revision_of(number)
  return tonumber(redis.call('ZSCORE', changes, number))
end

local function last_revision()
  return tonumber(redis.call('ZRANGE', changes, -1, -1, 'WITHSCORES')[2] or 0)
end

local function remove(number, name)
  redis.call('HDEL', prefix .. number, name)
  for _, listing in ipairs(listings) do
    redis.call('ZREM', prefix .. listing, number .. ':' .. name)
  end
end

local function folder(number)
  return {number, revision_of(number) or 0, redis.call('HGETALL', prefix .. number)}
end

function operations.find(key)
  local number = redis.call('HGET', numbers, key)
  return number and {folder(number)} or {}
end

function operations.read()
  local folders = {}
  for i = 2, #ARGV do
    folders[i - 1] = folder(ARGV[i])
  end
  return folders
end

-- Each part is three arguments: its name, its body or nothing, and its listings as JSON.
function operations.write(key, expected)
  local number = redis.call('HGET', numbers, key)
  if (number and revision_of(number) or 0) ~= tonumber(expected) then
    return 0
  end
  local revision = last_revision() + 1
  number = number or string.format('%015d', revision)
  -- A full Redis refuses a script only at its first write, and only if that one needs memory.
  redis.call('ZADD', changes, revision, number)
  redis.call('HSET', numbers, key, number)
  for i = 4, #ARGV, 3 do
    local name, body = ARGV[i], ARGV[i + 1]
    remove(number, name)
    if body ~= '' then
      redis.call('HSET', prefix .. number, name, body)
      for listing, position in pairs(cjson.decode(ARGV[i + 2])) do
        redis.call('ZADD', prefix .. listing, position, number .. ':' .. name)
      end
    end
  end
  return 1
end

function operations.erase(key)
  local number = redis.call('HGET', numbers, key)
  if number then
    redis.call('HDEL', numbers, key)
    for _, name in ipairs(redis.call('HKEYS', prefix .. number)) do
      remove(number, name)
    end
    local revision = last_revision() + 1
    redis.call('ZADD', changes, revision, number)
    redis.call('SET', unswept, revision)
  end
end

function operations.listed(listing, low, high, limit)
  local key, under = prefix .. listing, '(' .. high
  local entries = redis.call('ZREVRANGEBYSCORE', key, under, low, 'WITHSCORES', 'LIMIT', 0, limit)
  return {redis.call('ZCOUNT', key, low, under), entries}
end

function operations.changes(after, limit)
  local found = redis.call('ZRANGEBYSCORE', changes, '(' .. after, '+inf', 'WITHSCORES', 'LIMIT', 0, limit)
  return {last_revision(), found}
end

function operations.unswept()
  return redis.call('GET', unswept)
end

function operations.swept(revision)
  if redis.call('GET', unswept) == revision then
    redis.call('DEL', unswept)
  end
end

return operations[ARGV[1]](ARGV[2], ARGV[3], ARGV[4], ARGV[5])
