//! The cores that affinity and control-group quotas allow on Linux.

use std::fs;
use std::path::Path;

/// The cores in this thread's affinity mask, or the quota if that is less.
pub(super) fn cores() -> f64 {
    let allowed = match rustix::thread::sched_getaffinity(None) {
        Ok(mask) => f64::from(mask.count().max(1)),
        Err(_) => std::thread::available_parallelism().map_or(1, usize::from) as f64,
    };
    // `available_parallelism` knows quotas too, but rounds them down to whole cores.
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cores_under(allowed, &groups, Path::new("/sys/fs/cgroup"))
}

fn cores_under(allowed: f64, groups: &str, mount: &Path) -> f64 {
    quota(groups, mount).map_or(allowed, |quota| quota.min(allowed))
}

/// The tightest quota, in cores, on the process's control groups and their ancestors.
///
/// A container may see its own group mounted as the root, under a path that is the host's. The
/// walk up through the ancestors finds that one too.
fn quota(groups: &str, mount: &Path) -> Option<f64> {
    let mut quotas = Vec::new();
    for line in groups.lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        let (Some(controllers), Some(group)) = (fields.next(), fields.next()) else {
            continue;
        };
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        if controllers.is_empty() {
            quotas.extend(ancestors.filter_map(|group| v2_quota(&mount.join(group))));
        } else if controllers.split(',').any(|name| name == "cpu") {
            quotas.extend(ancestors.filter_map(|group| v1_quota(&mount.join("cpu").join(group))));
        }
    }
    quotas.into_iter().reduce(f64::min)
}

fn v2_quota(group: &Path) -> Option<f64> {
    let text = fs::read_to_string(group.join("cpu.max")).ok()?;
    let (quota, period) = text.split_once(' ')?;
    ratio(quota, period)
}

fn v1_quota(group: &Path) -> Option<f64> {
    let read = |name| fs::read_to_string(group.join(name)).ok();
    ratio(&read("cpu.cfs_quota_us")?, &read("cpu.cfs_period_us")?)
}

/// `None` for "max" and "-1", which mean no quota.
fn ratio(quota: &str, period: &str) -> Option<f64> {
    let micros = |text: &str| text.trim().parse::<std::num::NonZeroU64>().ok();
    Some(micros(quota)?.get() as f64 / micros(period)?.get() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quota_with(groups: &str, files: &[(&str, &str)]) -> Option<f64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        quota(groups, mount.path())
    }

    #[test]
    fn the_tightest_v2_quota_among_the_ancestors_counts() {
        let files = [
            ("pod/app/cpu.max", "max 100000\n"),
            ("pod/cpu.max", "150000 100000\n"),
            ("cpu.max", "400000 100000\n"),
        ];
        assert_eq!(quota_with("0::/pod/app\n", &files), Some(1.5));
    }

    #[test]
    fn a_v1_quota_is_found_when_the_group_is_mounted_as_the_root() {
        let files = [
            ("cpu/cpu.cfs_quota_us", "50000\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
        ];
        let groups = "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/\n";
        assert_eq!(quota_with(groups, &files), Some(0.5));
    }

    #[test]
    fn an_unlimited_or_unreadable_group_has_no_quota() {
        let files = [
            ("cpu/cpu.cfs_quota_us", "-1\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
            ("cpu.max", "100 0\n"),
        ];
        assert_eq!(quota_with("1:cpu:/\n0::/\nnonsense\n", &files), None);
    }

    #[test]
    fn a_quota_counts_if_it_is_under_the_affinity() {
        let mount = tempfile::tempdir().unwrap();
        fs::write(mount.path().join("cpu.max"), "150000 100000\n").unwrap();
        let seen = [1.0, 8.0].map(|allowed| cores_under(allowed, "0::/\n", mount.path()));
        assert_eq!(seen, [1.0, 1.5]);
    }
}
