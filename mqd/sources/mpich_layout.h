/* The layout items of MPICH and its devices. mqd/layout_items.h explains them. */
#pragma once

#define POOL_ITEMS(ITEM, POOL, type) \
    ITEM(POOL##_DIRECT, "&" type "_direct") \
    ITEM(POOL##_INDIRECT, "&" type "_mem+MPIR_Object_alloc_t:indirect") \
    ITEM(POOL##_SIZE, "#" type)

#define CH4_GLOBAL(member) \
    "&MPIDI_global+MPIDI_CH4_Global_t:per_vci+MPIDI_per_vci_t:" member \
    "|&MPIDI_global+MPIDI_CH4_Global_t:" member

#define MPICH_ITEMS(ITEM) \
    POOL_ITEMS(ITEM, MPICH_COMMS, "MPIR_Comm") \
    ITEM(MPICH_BUILTIN_COMMS, "&MPIR_Comm_builtin") \
    ITEM(MPICH_OBJECT_HANDLE, "MPIR_Comm:handle") \
    ITEM(MPICH_OBJECT_REFERENCES, "MPIR_Comm:ref_count") \
    ITEM(MPICH_COMM_SEND_CONTEXT, "MPIR_Comm:context_id") \
    ITEM(MPICH_COMM_CONTEXT, "MPIR_Comm:recvcontext_id") \
    ITEM(MPICH_COMM_RANK, "MPIR_Comm:rank") \
    ITEM(MPICH_COMM_SIZE, "MPIR_Comm:local_size") \
    ITEM(MPICH_COMM_REMOTE_SIZE, "MPIR_Comm:remote_size") \
    ITEM(MPICH_COMM_KIND, "MPIR_Comm:comm_kind") \
    ITEM(MPICH_COMM_NAME, "MPIR_Comm:name") \
\
    ITEM(MPICH_COMM_GROUP, "MPIR_Comm:local_group") \
    ITEM(MPICH_COMM_REMOTE_GROUP, "MPIR_Comm:remote_group") \
    ITEM(MPICH_GROUP_HAS_TABLE, "MPIR_Group:pmap.use_map") \
    ITEM(MPICH_GROUP_TABLE, "MPIR_Group:pmap.u.map") \
    ITEM(MPICH_GROUP_FIRST, "MPIR_Group:pmap.u.stride.offset") \
    ITEM(MPICH_GROUP_STRIDE, "MPIR_Group:pmap.u.stride.stride") \
\
    ITEM(CH4_COMM_PEER_MAP, "MPIR_Comm:dev.ch4.map") \
    ITEM(CH4_COMM_LOCAL_MAP, "MPIR_Comm:dev.ch4.local_map") \
    ITEM(CH4_MAP_MODE, "MPIDI_rank_map_t:mode") \
    ITEM(CH4_MAP_WORLD, "MPIDI_rank_map_t:avtid") \
    ITEM(CH4_MAP_FIRST, "MPIDI_rank_map_t:reg.stride.offset") \
    ITEM(CH4_MAP_STRIDE, "MPIDI_rank_map_t:reg.stride.stride") \
    ITEM(CH4_MAP_BLOCK, "MPIDI_rank_map_t:reg.stride.blocksize") \
    ITEM(CH4_MAP_TABLE, "MPIDI_rank_map_t:irreg.lut.lpid") \
\
    ITEM(CH3_COMM_PEER_CONNECTIONS, "MPIR_Comm:dev.vcrt") \
    ITEM(CH3_COMM_LOCAL_CONNECTIONS, "MPIR_Comm:dev.local_vcrt") \
    ITEM(CH3_CONNECTIONS_TABLE, "MPIDI_VCRT_t:vcr_table") \
    ITEM(CH3_CONNECTION_RANK, "MPIDI_VC_t:lpid") \
\
    POOL_ITEMS(ITEM, MPICH_DATATYPES, "MPIR_Datatype") \
    ITEM(MPICH_DATATYPE_BYTES, "MPIR_Datatype:size") \
\
    POOL_ITEMS(ITEM, MPICH_REQUESTS, "MPIR_Request") \
    ITEM(MPICH_REQUEST_NEXT, "MPIR_Request:next")

#define CH3_ITEMS(ITEM) \
    ITEM(CH3_STATUS_COUNT_LOW, "MPIR_Request:status.count_lo") \
    ITEM(CH3_STATUS_COUNT_HIGH, "MPIR_Request:status.count_hi_and_cancelled") \
    ITEM(CH3_POSTED, "&recvq_posted_head") \
    ITEM(CH3_UNEXPECTED, "&recvq_unexpected_head") \
    ITEM(CH3_CONTEXT, "MPIR_Request:dev.match.parts.context_id") \
    ITEM(CH3_PEER, "MPIR_Request:dev.match.parts.rank") \
    ITEM(CH3_TAG, "MPIR_Request:dev.match.parts.tag") \
    ITEM(CH3_BUFFER, "MPIR_Request:dev.user_buf") \
    ITEM(CH3_COUNT, "MPIR_Request:dev.user_count") \
    ITEM(CH3_DATATYPE, "MPIR_Request:dev.datatype") \
    ITEM(CH3_PAYLOAD, "MPIR_Request:dev.tmpbuf") \
    ITEM(CH3_STATE, "MPIR_Request:dev.state") \
    ITEM(CH3_EVENTS_LEFT, "MPIR_Request:dev.recv_pending_count") \
    ITEM(CH3_PARTNER, "MPIR_Request:dev.partner_request") \
    ITEM(CH3_KIND, "MPIR_Request:kind") \
    ITEM(CH3_COMM, "MPIR_Request:comm") \
    ITEM(CH3_COMPLETION, "MPIR_Request:cc_ptr")

#define CH4_ITEMS(ITEM) \
    ITEM(CH4_IS_LOCAL, "MPIR_Request:dev.is_local") /* known if ch4 has shared memory; never read */ \
\
    ITEM(CH4_POSTED, CH4_GLOBAL("posted_list")) \
    ITEM(CH4_UNEXPECTED, CH4_GLOBAL("unexp_list")) \
    ITEM(CH4_CONTEXT, "MPIR_Request:dev.ch4.am.u.recv.context_id") \
    ITEM(CH4_PEER, "MPIR_Request:dev.ch4.am.u.recv.source|MPIR_Request:status.MPI_SOURCE") \
    ITEM(CH4_TAG, "MPIR_Request:dev.ch4.am.u.recv.tag|MPIR_Request:status.MPI_TAG") \
    ITEM(CH4_BUFFER, "MPIR_Request:dev.ch4.am.buffer") \
    ITEM(CH4_COUNT, "MPIR_Request:dev.ch4.am.count") \
    ITEM(CH4_DATATYPE, "MPIR_Request:dev.ch4.am.datatype") \
    ITEM(CH4_EXTENSION, "MPIR_Request:dev.ch4.am.req") \
    ITEM(CH4_EXTENSION_STATE, "MPIDIG_req_ext_t:status") \
\
    ITEM(CH4_SELF_RECEIVES, "&self_recv_queue") \
    ITEM(CH4_SELF_SENDS, "&self_send_queue") \
    ITEM(CH4_SELF_CONTEXT, "MPIR_Request:dev.ch4.self.context_id") \
    ITEM(CH4_SELF_TAG, "MPIR_Request:dev.ch4.self.tag") \
    ITEM(CH4_SELF_BUFFER, "MPIR_Request:dev.ch4.self.buf") \
    ITEM(CH4_SELF_COUNT, "MPIR_Request:dev.ch4.self.count") \
    ITEM(CH4_SELF_DATATYPE, "MPIR_Request:dev.ch4.self.datatype") \
    ITEM(CH4_KIND, "MPIR_Request:kind") \
\
    ITEM(CH4_UCX_WORKER, "&MPIDI_UCX_global+MPIDI_UCX_global_t:ctx+MPIDI_UCX_context_t:worker") \
\
    ITEM(CH4_ADDRESSES, "&MPIDI_global+MPIDI_CH4_Global_t:avt_mgr.av_table0") \
    ITEM(CH4_FIRST_ENDPOINT, "MPIDI_av_table_t:table+MPIDI_av_entry_t:netmod.ucx.dest") \
    ITEM(CH4_ADDRESS_SIZE, "#MPIDI_av_entry_t")
