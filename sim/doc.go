// Package sim says what Linux does with a flow, from what a terminal showed of its hosts.
//
// [Read] finds the dumps in pasted text and returns a [Network]. [Network.Trace] follows a flow through it, there and back, and returns
// a [Result]: the verdict, the line responsible, the path, and fixes that were tried. [Network.Apply] changes the hosts by typed commands.
//
// Results are plain data, and marshal to the JSON that the whydrop command prints. Packages report, link and pcap turn them into text,
// permalinks and captures. Nothing here touches a clock, a file or the network, and the same input always gives the same result.
package sim
