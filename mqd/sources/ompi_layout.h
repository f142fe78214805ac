/* Open MPI's part of mqd/layout_items.h. A range of facts is known as a whole or not used. */
#pragma once

#define OMPI_FACTS(FACT) \
    FACT(OMPI_TABLE_SIZE, "opal_pointer_array_t:size") \
    FACT(OMPI_TABLE_SLOTS, "opal_pointer_array_t:addr") \
    FACT(OMPI_COMM_NAME, "ompi_communicator_t:c_name") \
    FACT(OMPI_COMM_INDEX, "ompi_communicator_t:c_index|ompi_communicator_t:c_contextid") \
    FACT(OMPI_COMM_RANK, "ompi_communicator_t:c_my_rank") \
    FACT(OMPI_COMM_LOCAL_GROUP, "ompi_communicator_t:c_local_group") \
    FACT(OMPI_COMM_REMOTE_GROUP, "ompi_communicator_t:c_remote_group") \
    FACT(OMPI_GROUP_SIZE, "ompi_group_t:grp_proc_count") \
    FACT(OMPI_GROUP_MEMBERS, "ompi_group_t:grp_proc_pointers") \
    FACT(OMPI_PROC_JOB, "ompi_proc_t:super.proc_name.jobid") \
    FACT(OMPI_PROC_RANK, "ompi_proc_t:super.proc_name.vpid") \
    FACT(OMPI_LIST_SENTINEL, "opal_list_t:opal_list_sentinel") \
    FACT(OMPI_ITEM_NEXT, "opal_list_item_t:opal_list_next") \
    FACT(OMPI_ITEM_PREVIOUS, "opal_list_item_t:opal_list_prev") \
\
    FACT(OMPI_COMM_ID_BASE, "ompi_communicator_t:c_contextid.cid_base") \
    FACT(OMPI_COMM_ID_REST, "ompi_communicator_t:c_contextid.cid_sub") \
\
    FACT(OMPI_UCX_WORKER, "mca_pml_ucx_module_t:ucp_worker") \
\
    FACT(OMPI_PROC_ENDPOINTS, "ompi_proc_t:proc_endpoints") \
    FACT(OMPI_PROC_ENDPOINTS_END, "ompi_proc_t:padding") \
\
    FACT(OMPI_TYPE_FLAGS, "opal_datatype_t:flags") \
    FACT(OMPI_TYPE_SIZE, "opal_datatype_t:size") \
    FACT(OMPI_TYPE_START, "opal_datatype_t:true_lb") \
    FACT(OB1_REQUEST_STATE, "ompi_request_t:req_state") \
    FACT(OB1_REQUEST_DONE, "mca_pml_base_request_t:req_pml_complete") \
    FACT(OB1_REQUEST_KIND, "mca_pml_base_request_t:req_type") \
    FACT(OB1_REQUEST_COMM, "mca_pml_base_request_t:req_comm") \
    FACT(OB1_REQUEST_TYPE, "mca_pml_base_request_t:req_datatype") \
    FACT(OB1_REQUEST_BUFFER, "mca_pml_base_request_t:req_addr") \
    FACT(OB1_REQUEST_COUNT, "mca_pml_base_request_t:req_count") \
    FACT(OB1_REQUEST_PEER, "mca_pml_base_request_t:req_peer") \
    FACT(OB1_REQUEST_TAG, "mca_pml_base_request_t:req_tag") \
    FACT(OB1_REQUEST_SEQUENCE, "mca_pml_base_request_t:req_sequence") \
    FACT(OB1_COMM_STATE, "ompi_communicator_t:c_pml_comm") \
    FACT(OB1_WILD_RECEIVES, "mca_pml_ob1_comm_t:wild_receives") \
    FACT(OB1_PEERS, "mca_pml_ob1_comm_t:procs") \
    FACT(OB1_PEER_RECEIVES, "mca_pml_ob1_comm_proc_t:specific_receives") \
    FACT(OB1_PEER_UNEXPECTED, "mca_pml_ob1_comm_proc_t:unexpected_frags") \
    FACT(OB1_PEER_EARLY, "mca_pml_ob1_comm_proc_t:frags_cant_match") \
    FACT(OB1_PEER_SENT, "mca_pml_ob1_comm_proc_t:send_sequence") \
    FACT(OB1_HOMELESS, "mca_pml_ob1_t:non_existing_communicator_pending") \
    FACT(OB1_FRAGMENT_START, "mca_pml_ob1_recv_frag_t:segments+mca_btl_base_segment_t:seg_addr") \
    FACT(OB1_FRAGMENT_LENGTH, "mca_pml_ob1_recv_frag_t:segments+mca_btl_base_segment_t:seg_len") \
    FACT(OB1_HEADER_KIND, "mca_pml_ob1_common_hdr_t:hdr_type") \
    FACT(OB1_HEADER_TAG, "mca_pml_ob1_match_hdr_t:hdr_tag") \
    FACT(OB1_HEADER_LAST_SHORT, "mca_pml_ob1_match_hdr_t:hdr_padding|mca_pml_ob1_match_hdr_t:hdr_seq") \
    FACT(OB1_RENDEZVOUS_BYTES, "mca_pml_ob1_rendezvous_hdr_t:hdr_msg_length") \
    FACT(OB1_RENDEZVOUS_PAYLOAD, "#mca_pml_ob1_rendezvous_hdr_t") \
\
    FACT(OMPI_OBJECT_CLASS, "opal_object_t:obj_class") \
    FACT(OMPI_POOL_ITEMS, "opal_free_list_t:fl_num_allocated") \
    FACT(OMPI_POOL_ITEM_SIZE, "opal_free_list_t:fl_frag_size") \
    FACT(OMPI_POOL_ALIGNMENT, "opal_free_list_t:fl_frag_alignment") \
    FACT(OMPI_POOL_CLASS, "opal_free_list_t:fl_frag_class") \
    FACT(OMPI_POOL_CHUNKS, "opal_free_list_t:fl_allocations") \
    FACT(OB1_SEND_MODE, "mca_pml_base_send_request_t:req_send_mode") \
    FACT(OB1_SEND_ANSWERS_DUE, "mca_pml_ob1_send_request_t:req_state") \
    FACT(OB1_SEND_OFFER, "mca_pml_ob1_send_request_t:rdma_frag") \
\
    FACT(OB1_FRAGMENT_POOL, "mca_pml_ob1_t:recv_frags") \
    FACT(OB1_FRAGMENT_HEADER, "mca_pml_ob1_recv_frag_t:hdr") \
    FACT(OB1_HEADER_CONTEXT, "mca_pml_ob1_match_hdr_t:hdr_ctx")
