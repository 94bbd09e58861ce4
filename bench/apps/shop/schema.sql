CREATE TABLE products (id bigint PRIMARY KEY, price bigint NOT NULL, stock bigint NOT NULL CHECK (stock >= 0));
CREATE TABLE addresses (buyer bigint PRIMARY KEY, address text NOT NULL);
CREATE TABLE recommendations (buyer bigint, product bigint, PRIMARY KEY (buyer, product));
CREATE TABLE likes (product bigint, buyer bigint, PRIMARY KEY (product, buyer));
CREATE TABLE orders (id bigserial PRIMARY KEY, product bigint NOT NULL, buyer bigint NOT NULL, UNIQUE (product, buyer));
CREATE TABLE outbox (order_id bigint PRIMARY KEY, buyer bigint NOT NULL, points bigint NOT NULL);

-- The points service's own. No transaction touches both these and the shop's.
CREATE TABLE points (buyer bigint PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE handled (order_id bigint PRIMARY KEY, deliveries bigint NOT NULL DEFAULT 1);
