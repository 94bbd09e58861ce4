//! Reads the topic after the run, and checks that every acknowledged message is in it.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::broker::Topic;
use crate::producer::MessageId;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Consumer {
    client: BaseConsumer,
    topic: Topic,
    /// The offset of each partition's first message to check.
    starts: HashMap<i32, i64>,
}

#[derive(Debug, PartialEq)]
pub struct Audit {
    pub acknowledged: usize,
    pub missing: usize,
    pub repeated: usize,
}

impl Consumer {
    /// Notes where the topic ends now.
    pub fn start(topic: &Topic) -> Result<Self> {
        // librdkafka wants a group's name, though the consumer joins none and commits nothing.
        let client: BaseConsumer = (topic.client())
            .set("group.id", "littlepool-audit")
            .set("enable.auto.commit", "false")
            .set("auto.offset.reset", "error")
            .create()?;
        Ok(Self {
            starts: end_offsets(&client, &topic.name)?,
            topic: topic.clone(),
            client,
        })
    }

    pub fn audit(self, acknowledged: &[MessageId]) -> Result<Audit> {
        let arrivals = self.read();
        let arrivals = arrivals.with_context(|| format!("cannot read {}", self.topic))?;
        let copies = || acknowledged.iter().map(|id| arrivals.get(id).copied());
        Ok(Audit {
            acknowledged: acknowledged.len(),
            missing: copies().filter(Option::is_none).count(),
            repeated: copies().filter(|&copies| copies > Some(1)).count(),
        })
    }

    /// How often each message has arrived since the start.
    fn read(&self) -> Result<HashMap<MessageId, usize>> {
        let (mut assignment, mut unread) = (TopicPartitionList::new(), HashMap::new());
        for (partition, end) in end_offsets(&self.client, &self.topic.name)? {
            let start = self.starts.get(&partition).copied().unwrap_or(0);
            if start < end {
                assignment.add_partition_offset(
                    &self.topic.name,
                    partition,
                    Offset::Offset(start),
                )?;
                unread.insert(partition, end);
            }
        }
        self.client.assign(&assignment)?;

        let mut arrivals = HashMap::new();
        while !unread.is_empty() {
            let polled = self.client.poll(TIMEOUT);
            let message = polled.with_context(|| format!("no message came in {TIMEOUT:?}"))??;
            if let Some(Ok(bytes)) = message.payload().map(TryInto::try_into) {
                *arrivals.entry(MessageId::from_be_bytes(bytes)).or_default() += 1;
            }
            let is_last = |&end: &i64| message.offset() + 1 >= end;
            if unread.get(&message.partition()).is_some_and(is_last) {
                unread.remove(&message.partition());
            }
        }
        Ok(arrivals)
    }
}

fn end_offsets(client: &BaseConsumer, topic: &str) -> Result<HashMap<i32, i64>> {
    let metadata = client.fetch_metadata(Some(topic), TIMEOUT)?;
    let partitions = metadata.topics().iter().flat_map(|it| it.partitions());
    let end = |id| Ok((id, client.fetch_watermarks(topic, id, TIMEOUT)?.1));
    partitions.map(|partition| end(partition.id())).collect()
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Of {} acknowledged messages, {} are missing and {} arrived more than once.",
            self.acknowledged, self.missing, self.repeated
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::Mock;
    use crate::producer::Producer;

    #[test]
    fn an_audit_finds_missing_and_repeated_messages() -> Result<()> {
        let mock = Mock::start("orders")?;
        let (broker, name) = (mock.address(), "orders".to_owned());
        let topic = Topic { broker, name };
        mock.remove_delay()?;
        let producer = Producer::connect(&topic)?;
        let consumer = Consumer::start(&topic)?;
        [1, 2, 2]
            .into_iter()
            .try_for_each(|id| producer.send(Some(id)))?;
        let expected = Audit {
            acknowledged: 4,
            missing: 2,
            repeated: 1,
        };
        assert_eq!(consumer.audit(&[1, 2, 3, 4])?, expected);
        Ok(())
    }
}
